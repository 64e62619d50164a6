# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

obj-m += mlx5_rdma.o mlx5_rdma_files.o

mlxr-root := $(src)
mlxr-dir := drivers/infiniband/hw/mlx5_rdma

mlxr-wq := cqe reader receive refusal send signature size
mlxr-fw := caps command cq dct deferred fatal kinds log memory object orphans placeholders resource \
	   trace vectors
mlxr-user := abi ioctl mmap ucontext
mlxr-datapath := failure flush notify poll post
mlxr-mem := cache fastreg integrity key_cache list memic mkey mr mr_cache mw pinned umr umr_queue
ifdef CONFIG_INFINIBAND_ON_DEMAND_PAGING
mlxr-odp := ahead faults mirror odp_mr pages resolve slots space verbs
endif
mlxr-port := bond congestion counters gid infiniband mad netdev path port roce subnet vf vport
mlxr-verbs := ah cq pd srq
mlxr-ethernet := flow interface match queue rwq
mlxr-qp := counter create dct gsi kernel modify multicast plan qpc query raw user
mlxr-devx := channel commands events matcher objects queries rates table umem
mlxr-device := bind claims details events ibdev query

mlxr-folders := wq fw user datapath mem odp port verbs ethernet qp devx device
mlx5_rdma-y := $(foreach f,$(mlxr-folders),$(mlxr-$(f):%=$(mlxr-dir)/$(f)/%.o))
mlx5_rdma_files-y := $(mlxr-dir)/files/files.o

# Only one object has the version, so that a new one rebuilds no other.
mlxr-version := $(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)
CFLAGS_$(mlxr-dir)/device/bind.o += -DMLXR_VERSION='$(mlxr-version)'

mlxr-objects := $(mlx5_rdma-y)
include $(src)/$(mlxr-dir)/compat/Kbuild.probes
