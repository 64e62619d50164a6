# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

obj-m += mlx5_rdma.o

mlxr-root := $(src)
mlxr-dir := drivers/infiniband/hw/mlx5_rdma

mlxr-wq := cqe reader receive send signature size
mlxr-fw := aside caps command cq fatal log memory object placeholders srq trace
mlxr-user := abi context ioctl mmap
mlxr-datapath := failure flush notify poll post
mlxr-mem := cache integrity key mr paged umr user window
mlxr-odp := $(if $(CONFIG_INFINIBAND_ON_DEMAND_PAGING),faults mirror mr resolve verbs)
mlxr-port := counters gid infiniband mad netdev path port roce subnet vport
mlxr-verbs := ah cq pd srq
mlxr-ethernet := flow interface match queue wq
mlxr-qp := context counter create kernel management modify multicast plan query raw steering user
mlxr-device := bind details device events query

mlxr-folders := wq fw user datapath mem odp port verbs ethernet qp device
mlx5_rdma-y := $(foreach f,$(mlxr-folders),$(mlxr-$(f):%=$(mlxr-dir)/$(f)/%.o))

mlxr-objects := $(mlx5_rdma-y)
include $(src)/$(mlxr-dir)/compat/Kbuild.probes
