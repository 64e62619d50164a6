// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lends two words to another consumer's atomics, until the second is set. */
#include <linux/delay.h>
#include <linux/module.h>

#include "link.h"

static unsigned int lend_in_pd, lent_key;
static unsigned long long lent_address;
module_param(lend_in_pd, uint, 0444);
MODULE_PARM_DESC(lend_in_pd, "The other consumer's PD, by its number in `rdma resource`");
module_param(lent_key, uint, 0444);
MODULE_PARM_DESC(lent_key, "Output: the words' key");
module_param(lent_address, ullong, 0444);
MODULE_PARM_DESC(lent_address, "Output: the words' address");

static void put_resource(void *resource)
{
	rdma_restrack_put(resource);
}

static void lend(struct test *t)
{
	struct buffer *buffer = buffer_new(t, SZ_4K);
	unsigned long deadline = jiffies + 3 * WAIT;
	struct rdma_restrack_entry *resource;
	u64 *words = (void *)buffer->bytes;
	struct end *end;

	resource = must_get(t, rdma_restrack_get_byid(t->device, RDMA_RESTRACK_PD, lend_in_pd));
	defer(t, put_resource, resource);
	t->pd = container_of(resource, struct ib_pd, res);
	end = end_new(t, qp_wish(IB_QPT_RC));
	end_raise(t, end, end, IB_QPS_RTS);

	memset(words, 0, 2 * sizeof(*words));
	lent_address = buffer->dma;
	lent_key = expose(t, end, buffer, ALL_ACCESS | IB_ACCESS_REMOTE_ATOMIC)->rkey;
	while (!READ_ONCE(words[1])) {
		require(t, time_before(jiffies, deadline));
		msleep(20);
	}
}

const struct test_case lend_cases[] = {
	CASE(lend),
	{}
};
