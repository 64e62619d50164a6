// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The log lines of failed requests. `mlx5-rdma explain` reads them. */
#include <linux/inet.h>
#include <rdma/ib_cache.h>

#include "datapath/queues.h"
#include "wq/cqe.h"

struct scratch {
	struct mlxr_wqe_copy wqe;
	struct mlxr_range ranges[MLXR_MAX_RANGES];
	char text[160];
};

#define PEER_BYTES (INET6_ADDRSTRLEN + IFNAMSIZ + sizeof("; peer  QP 16777215, through "))

void mlxr_peer_note(struct mlxr_queue_pair *qp, const struct ib_qp_attr *attr, int mask)
{
	const struct rdma_ah_attr *address = &attr->ah_attr;
	struct mlxr_peer *peer = &qp->peer;
	const struct net_device *netdev;

	if (mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET)
		*peer = (struct mlxr_peer){};
	if (mask & IB_QP_DEST_QPN)
		peer->qpn = attr->dest_qp_num;
	if (!(mask & IB_QP_AV))
		return;
	peer->lid = rdma_ah_get_dlid(address);
	if (!(address->ah_flags & IB_AH_GRH))
		return;
	peer->gid = address->grh.dgid;
	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(address->grh.sgid_attr);
	if (!IS_ERR(netdev))
		strscpy(peer->netdev, netdev->name, sizeof(peer->netdev));
	rcu_read_unlock();
}

void mlxr_peer_give_up(struct mlxr_queue_pair *qp)
{
	WRITE_ONCE(qp->peer.posted, READ_ONCE(qp->send.sq.posted));
	/* Pairs with log_unanswered(). */
	smp_store_release(&qp->peer.is_given_up, true);
}

static const char *describe_peer(char *text, const struct mlxr_peer *peer)
{
	int at;

	if (!peer->qpn)
		return "";
	if (peer->lid)
		at = scnprintf(text, PEER_BYTES, "; peer LID %#x", peer->lid);
	else if (ipv6_addr_v4mapped((const struct in6_addr *)&peer->gid))
		at = scnprintf(text, PEER_BYTES, "; peer %pI4", peer->gid.raw + 12);
	else
		at = scnprintf(text, PEER_BYTES, "; peer %pI6c", peer->gid.raw);
	at += scnprintf(text + at, PEER_BYTES - at, " QP %u", peer->qpn);
	if (*peer->netdev)
		scnprintf(text + at, PEER_BYTES - at, ", through %s", peer->netdev);
	return text;
}

/*
 * A consumer's own time-out often ends a connection before the card's retries do, and then only
 * flushes come. The first is of the oldest request that the peer has not acknowledged.
 */
static void log_unanswered(struct mlxr_queue_pair *qp, const struct mlxr_send_slot *slot)
{
	char peer[PEER_BYTES];
	s32 count;

	/* Pairs with mlxr_peer_give_up(). */
	if (!smp_load_acquire(&qp->peer.is_given_up))
		return;
	WRITE_ONCE(qp->peer.is_given_up, false);
	count = READ_ONCE(qp->peer.posted) - slot->posted + (slot->opcode != MLXR_WC_PART);
	if (count > 0)
		ibdev_warn_ratelimited(qp->ibqp.device,
				       "QP %u of %s: stopped with %d of its requests unanswered%s\n",
				       qp->ibqp.qp_num, qp->ibqp.pd->res.kern_name, count,
				       describe_peer(peer, &qp->peer));
}

static const char *wc_opcode_name(u16 opcode)
{
	static const char *const names[] = {
		[IB_WC_SEND] = "SEND",
		[IB_WC_RDMA_WRITE] = "RDMA_WRITE",
		[IB_WC_RDMA_READ] = "RDMA_READ",
		[IB_WC_COMP_SWAP] = "COMP_SWAP",
		[IB_WC_FETCH_ADD] = "FETCH_ADD",
		[IB_WC_MASKED_COMP_SWAP] = "MASKED_COMP_SWAP",
		[IB_WC_MASKED_FETCH_ADD] = "MASKED_FETCH_ADD",
		[IB_WC_LSO] = "LSO",
		[IB_WC_LOCAL_INV] = "LOCAL_INV",
		[IB_WC_REG_MR] = "REG_MR",
	};

	if (opcode == IB_WC_RECV)
		return "RECV";
	return opcode < ARRAY_SIZE(names) ? names[opcode] : "REG_MR_INTEGRITY";
}

static void describe_umr(struct scratch *s, u16 opcode)
{
	const struct mlx5_wqe_ctrl_seg *control = (const void *)s->wqe.bytes;
	const struct mlx5_mkey_seg *key = (const void *)(control + 1) +
					  sizeof(struct mlx5_wqe_umr_ctrl_seg);
	int at = scnprintf(s->text, sizeof(s->text), ": key %#x", be32_to_cpu(control->umr_mkey));

	if (opcode != IB_WC_LOCAL_INV)
		scnprintf(s->text + at, sizeof(s->text) - at, ", address %#llx, length %llu",
			  be64_to_cpu(key->start_addr), be64_to_cpu(key->len));
}

/* The card does not say which part of a list has failed, so this names the first. */
static void describe_transfer(struct scratch *s, int count, bool is_remote)
{
	const struct mlx5_wqe_raddr_seg *remote = (const void *)s->wqe.bytes +
						  sizeof(struct mlx5_wqe_ctrl_seg);
	const struct mlxr_range *first = s->ranges;
	int at = 0;

	if (count > 0)
		at = scnprintf(s->text, sizeof(s->text), ": lkey %#x, address %#llx, length %u",
			       first->key, first->address, first->length);
	if (count > 1)
		at += scnprintf(s->text + at, sizeof(s->text) - at, " (first of %d SGEs)", count);
	if (is_remote)
		scnprintf(s->text + at, sizeof(s->text) - at, "%s rkey %#x, remote address %#llx",
			  at ? ";" : ":", be32_to_cpu(remote->rkey), be64_to_cpu(remote->raddr));
}

static void describe_failed_wqe(struct scratch *s, struct mlxr_queue_pair *qp, u16 opcode,
				u16 counter)
{
	bool sends = opcode != IB_WC_RECV;
	struct mlxr_resource *queue = !sends && qp->srq ? &qp->srq->resource : &qp->resource;
	u32 terminator = to_mlxr_dev(qp->ibqp.device)->caps.wq.terminator_key;
	bool is_message = !sends || opcode == IB_WC_SEND;
	struct mlxr_queue_view view;
	int count;

	if (!queue->view(queue, sends, &view) || mlxr_wqe_read(&view, counter, &s->wqe))
		return;
	count = mlxr_wqe_ranges(&view, &s->wqe, 0, terminator, s->ranges);
	if (count >= 0)
		describe_transfer(s, count, !is_message);
	else if (!is_message && s->wqe.bytes[3] == MLX5_OPCODE_UMR)
		describe_umr(s, opcode);
}

void mlxr_log_failure(struct mlxr_queue_pair *qp, const struct mlx5_err_cqe *cqe, bool is_send)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	const struct mlxr_sq *sq = &qp->send.sq;
	u16 counter = be16_to_cpu(cqe->wqe_counter);
	const struct mlxr_send_slot *slot = &sq->slots[counter & sq->ring.mask];
	u16 opcode = is_send ? slot->opcode : IB_WC_RECV;
	char peer[PEER_BYTES];
	struct scratch *s;

	if (mlxr_cqe_status(cqe) == IB_WC_WR_FLUSH_ERR) {
		if (is_send)
			log_unanswered(qp, slot);
		return;
	}
	/* This failure explains the flushes that follow it. */
	WRITE_ONCE(qp->peer.is_given_up, false);
	if (!__ratelimit(&limit))
		return;
	s = kzalloc(sizeof(*s), GFP_ATOMIC | __GFP_NOWARN);
	if (s)
		describe_failed_wqe(s, qp, opcode, counter);
	/* The connection manager makes most QPs, so the PD tells better whose one is. */
	ibdev_warn(qp->ibqp.device,
		   "QP %u of %s: %s failed: %s (WQE %u, syndrome 0x%02x, vendor syndrome 0x%02x)%s%s\n",
		   qp->ibqp.qp_num, qp->ibqp.pd->res.kern_name, wc_opcode_name(opcode),
		   ib_wc_status_msg(mlxr_cqe_status(cqe)), counter, cqe->syndrome,
		   cqe->vendor_err_synd, s ? s->text : "", describe_peer(peer, &qp->peer));
	kfree(s);
}
