// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Management packets: those for firmware's agents, and the port's counters. */
#include <linux/mlx5/vport.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_smi.h>

#include "fw/command.h"
#include "port/port.h"

#define NOT_OURS	IB_MAD_RESULT_SUCCESS
#define ANSWERED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY)
#define CONSUMED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED)

#define CLASS_VENDOR_SMP	0x09
#define CLASS_VENDOR_GMP	0x0a

/* The command's modifier has the bits of these flags. */
static_assert(IB_MAD_IGNORE_MKEY == 1 && IB_MAD_IGNORE_BKEY == 2);

int mlxr_ask_firmware(struct mlxr_dev *dev, int flags, const void *in, void *out)
{
	u32 reply[MLX5_ST_SZ_DW(mad_ifc_out)] = {}, command[MLX5_ST_SZ_DW(mad_ifc_in)] = {};
	int err;

	memcpy(MLX5_ADDR_OF(mad_ifc_in, command, mad), in, IB_MGMT_MAD_SIZE);
	MLX5_SET(mad_ifc_in, command, port, MLXR_PORT);
	MLX5_SET(mad_ifc_in, command, op_mod, flags & IB_MAD_IGNORE_ALL);
	MLX5_SET(mad_ifc_in, command, opcode, MLX5_CMD_OP_MAD_IFC);
	err = mlx5_cmd_exec_inout(dev->mdev, mad_ifc, command, reply);
	memcpy(out, MLX5_ADDR_OF(mad_ifc_out, reply, response_mad_packet), IB_MGMT_MAD_SIZE);
	return err;
}

static int describe_pma_class(struct mlxr_dev *dev, void *data)
{
	struct ib_class_port_info *info = data;

	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = 1;
	info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
	return 0;
}

/* The register holds the attribute's own bytes, from the first counter on. */
static int read_pma_errors(struct mlxr_dev *dev, void *data)
{
	const size_t first = offsetof(struct ib_pma_portcounters, symbol_error_counter);
	u32 group[MLX5_ST_SZ_DW(ppcnt_reg)] = {};
	int err;

	MLX5_SET(ppcnt_reg, group, grp, MLX5_INFINIBAND_PORT_COUNTERS_GROUP);
	err = mlxr_cmd_read_port_register(dev->mdev, MLX5_REG_PPCNT, group, sizeof(group));
	memcpy(data + first, MLX5_ADDR_OF(ppcnt_reg, group, counter_set),
	       sizeof(struct ib_pma_portcounters) - first);
	return err;
}

static int read_pma_traffic(struct mlxr_dev *dev, void *data)
{
	/* In the order of the reply, in which each is a count of packets and one of bytes. */
	enum { UNICAST_IN, UNICAST_OUT, MULTICAST_IN, MULTICAST_OUT, FLOWS };
	__be64 reply[MLX5_ST_SZ_QW(query_vport_counter_out)] = {};
	const void *flow = MLX5_ADDR_OF(query_vport_counter_out, reply, received_ib_unicast);
	int err = mlx5_core_query_vport_counter(dev->mdev, false, 0, MLXR_PORT, reply), i;
	struct ib_pma_portcounters_ext *counters = data;
	u64 packets[FLOWS], bytes[FLOWS];

	for (i = 0; i < FLOWS; i++, flow += MLX5_ST_SZ_BYTES(traffic_counter)) {
		packets[i] = MLX5_GET64(traffic_counter, flow, packets);
		bytes[i] = MLX5_GET64(traffic_counter, flow, octets);
	}
	counters->port_unicast_rcv_packets = cpu_to_be64(packets[UNICAST_IN]);
	counters->port_multicast_rcv_packets = cpu_to_be64(packets[MULTICAST_IN]);
	counters->port_rcv_packets = cpu_to_be64(packets[UNICAST_IN] + packets[MULTICAST_IN]);
	counters->port_unicast_xmit_packets = cpu_to_be64(packets[UNICAST_OUT]);
	counters->port_multicast_xmit_packets = cpu_to_be64(packets[MULTICAST_OUT]);
	counters->port_xmit_packets = cpu_to_be64(packets[UNICAST_OUT] + packets[MULTICAST_OUT]);
	/* Data counts in words. */
	counters->port_rcv_data = cpu_to_be64((bytes[UNICAST_IN] + bytes[MULTICAST_IN]) / 4);
	counters->port_xmit_data = cpu_to_be64((bytes[UNICAST_OUT] + bytes[MULTICAST_OUT]) / 4);
	return err;
}

/* Firmware's agent knows only the physical port, and these give the function's own share. */
static const struct {
	__be16 attribute;
	int (*read)(struct mlxr_dev *dev, void *data);
} counters[] = {
	{ IB_PMA_CLASS_PORT_INFO, describe_pma_class },
	{ IB_PMA_PORT_COUNTERS, read_pma_errors },
	{ IB_PMA_PORT_COUNTERS_EXT, read_pma_traffic },
};

static int answer_from_counters(struct mlxr_dev *dev, const struct ib_pma_mad *in,
				struct ib_pma_mad *out)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(counters); i++) {
		if (counters[i].attribute != in->mad_hdr.attr_id)
			continue;
		*out = (struct ib_pma_mad){ in->mad_hdr };
		out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
		((struct ib_pma_portcounters *)out->data)->port_select = MLXR_PORT;
		return counters[i].read(dev, out->data) ? IB_MAD_RESULT_FAILURE : ANSWERED;
	}
	return NOT_OURS;
}

static bool is_for_firmware(const struct mlxr_caps *caps, const struct ib_mad_hdr *header)
{
	bool is_request = header->method == IB_MGMT_METHOD_GET ||
			  header->method == IB_MGMT_METHOD_SET;

	switch (header->mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		/* SMInfo is a subnet manager's own. */
		return caps->sends_smps && header->attr_id != IB_SMP_ATTR_SM_INFO &&
		       (is_request || header->method == IB_MGMT_METHOD_TRAP_REPRESS);
	case IB_MGMT_CLASS_PERF_MGMT:
	case IB_MGMT_CLASS_CONG_MGMT:
	case CLASS_VENDOR_SMP:
	case CLASS_VENDOR_GMP:
		return is_request;
	}
	return false;
}

int mlxr_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		     const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		     size_t *out_bytes, u16 *out_pkey_index)
{
	const struct ib_mad_hdr *header = &in->mad_hdr;
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	int result = NOT_OURS;

	/* Firmware sends its own traps to the manager, and this is a copy. */
	if (header->method == IB_MGMT_METHOD_TRAP && wc && !wc->slid)
		return CONSUMED;
	if (header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT && header->method == IB_MGMT_METHOD_GET &&
	    MLX5_CAP_GEN(dev->mdev, vport_counters))
		result = answer_from_counters(dev, (const void *)in, (void *)out);
	if (result != NOT_OURS || !is_for_firmware(&dev->caps, header))
		return result;

	/* Without a completion the packet comes from this host, which needs no key. */
	if (mlxr_ask_firmware(dev, wc ? flags : IB_MAD_IGNORE_ALL, in, out))
		return IB_MAD_RESULT_FAILURE;
	if (header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		out->mad_hdr.status |= IB_SMP_DIRECTION;
	return header->method == IB_MGMT_METHOD_TRAP_REPRESS ? CONSUMED : ANSWERED;
}
