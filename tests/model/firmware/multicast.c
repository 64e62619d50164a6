// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/qp.h"
#include "firmware/firmware.h"

static struct membership *find(const struct command *command)
{
	const u8 *gid = AT(attach_to_mcg_in, command->in, multicast_gid);
	struct membership *member;

	LIST_FOREACH(member, &command->card->port.members, link)
		if (member->qpn == command->object->number && !memcmp(member->gid, gid, GID_BYTES))
			return member;
	return NULL;
}

static void attach(struct command *command)
{
	struct qp *qp = (struct qp *)command->object;
	struct membership *member;

	if (!offered(command, "multicast on this service", true,
		     qp->service & (SERVICE_UD | SERVICE_UNDERLAY)) ||
	    find(command))
		return;
	member = allocate(sizeof(*member));
	member->qpn = qp->object.number;
	memcpy(member->gid, AT(attach_to_mcg_in, command->in, multicast_gid), GID_BYTES);
	LIST_INSERT_HEAD(&command->card->port.members, member, link);
	qp->object.users++;
}

static void detach(struct command *command)
{
	struct membership *member = find(command);

	/* The RDMA core passes on a consumer's mistake unchecked. */
	if (!member) {
		command->status = STATUS_BAD_PARAMETER;
		return;
	}
	LIST_REMOVE(member, link);
	free(member);
	command->object->users--;
}

const struct command_type multicast_commands[] = {
	ON(ATTACH_TO_MCG, attach_to_mcg, attach, KIND_QP, qpn),
	ON(DETACH_FROM_MCG, detach_from_mcg, detach, KIND_QP, qpn),
	{}
};
