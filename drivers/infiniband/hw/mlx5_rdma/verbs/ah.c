// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An address handle is a struct mlx5_ib_ah, because mlx5_core's IPoIB path reads that layout. */
#include "port/path.h"
#include "port/port.h"
#include "user/abi.h"
#include "verbs/verbs.h"

/* The library builds its own vector, and lacks only the MAC that the core has resolved. */
static int write_ah_reply(struct ib_udata *udata, const struct rdma_ah_attr *address,
			  struct mlxr_refusal *why)
{
	struct mlx5_ib_create_ah_resp reply = {
		.response_length = offsetofend(typeof(reply), dmac),
	};

	if (mlxr_user_read_nothing(udata))
		return -EOPNOTSUPP;
	memcpy(reply.dmac, address->roce.dmac, ETH_ALEN);
	return mlxr_user_write(udata, &reply, sizeof(reply), reply.response_length, why);
}

int mlxr_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibah->device);
	struct mlxr_refusal why = {};
	int err = mlxr_path_check(&dev->caps, attr->ah_attr, &why);

	if (!err && udata && !mlxr_is_infiniband(&dev->caps))
		err = write_ah_reply(udata, attr->ah_attr, &why);
	if (err)
		return mlxr_log_refusal(dev, "create_ah", 0, &why, err);
	mlxr_path_to_av(&dev->caps, attr->ah_attr, &to_mah(ibah)->av);
	to_mah(ibah)->xmit_port = mlxr_bond_port_of(dev, attr->xmit_slave);
	return 0;
}

int mlxr_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *address)
{
	mlxr_path_from_av(&to_mlxr_dev(ibah->device)->caps, &to_mah(ibah)->av, address);
	return 0;
}

/* Each WQE has its own copy of the address, so the card holds nothing. */
int mlxr_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}
