# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

obj-m += mlx5_rdma.o

mlxr-root := $(src)
mlxr-dir := drivers/infiniband/hw/mlx5_rdma

mlxr-wq := cqe receive send signature size
mlxr-fw := caps command log memory object
mlxr-datapath := poll post
mlxr-mem := integrity key mr
mlxr-port := gid link path
mlxr-verbs := ah cq pd srq
mlxr-qp := context create modify multicast plan
mlxr-device := bind device query

mlxr-folders := wq fw datapath mem port verbs qp device
mlx5_rdma-y := $(foreach f,$(mlxr-folders),$(mlxr-$(f):%=$(mlxr-dir)/$(f)/%.o))

mlxr-objects := $(mlx5_rdma-y)
include $(src)/$(mlxr-dir)/compat/Kbuild.probes
