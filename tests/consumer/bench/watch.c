// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Meters the driver's operations under the real nvme-rdma and nvmet-rdma, on one CPU. The case
 * starts that, and when it runs again reports the ticks and stops.
 */
#include "meter.h"

static typeof_member(struct ib_device, ops) real;
static struct meter host, target;

static struct meter *meter_of_pd(const struct ib_pd *pd)
{
	return strcmp(pd->res.kern_name, "nvme_rdma") ? &target : &host;
}

static struct meter *meter_of_cq(const struct ib_cq *cq)
{
	return cq->poll_ctx == IB_POLL_SOFTIRQ ? &host : &target;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	return timed(meter_of_pd(qp->pd), real.post_send(qp, wr, bad));
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	return timed(meter_of_pd(qp->pd), real.post_recv(qp, wr, bad));
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset)
{
	return timed(meter_of_pd(mr->pd), real.map_mr_sg(mr, sg, count, offset));
}

static int poll_cq(struct ib_cq *cq, int budget, struct ib_wc *wc)
{
	return timed(meter_of_cq(cq), real.poll_cq(cq, budget, wc));
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return timed(meter_of_cq(cq), real.req_notify_cq(cq, flags));
}

void bench_watch(struct test *t)
{
	typeof(real) *ops = &t->device->ops;

	if (ops->post_send == post_send) {
		*ops = real;
		seq_printf(t->out, "%u %u\n", meter_take(&host), meter_take(&target));
		return;
	}
	real = *ops;
	meter_start(&host, t);
	meter_start(&target, t);
	ops->post_send = post_send;
	ops->post_recv = post_recv;
	ops->map_mr_sg = map_mr_sg;
	ops->poll_cq = poll_cq;
	ops->req_notify_cq = req_notify_cq;
}
