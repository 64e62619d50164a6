// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Prints what the device offers, for the comparison of the two drivers. The names of operations
 * and attributes come from this kernel's own header, so a new one shows by itself.
 */
#include <rdma/uverbs_ioctl.h>

#include "link.h"

/* Flags differ one by one, and so do the words of a structure. */
static void show_member(struct test *t, const char *kind, const char *name, const void *bytes,
			size_t size)
{
	u64 value = 0;
	int i;

	if (size > sizeof(value)) {
		for (i = 0; i < size / sizeof(u32); i++)
			seq_printf(t->out, "%s %s word %d = %#x\n", kind, name, i,
				   ((u32 *)bytes)[i]);
		return;
	}
	memcpy(&value, bytes, size);
	if (!strstr(name, "_flags")) {
		seq_printf(t->out, "%s %s = %#llx\n", kind, name, value);
		return;
	}
	for (i = 0; i < 8 * size; i++)
		seq_printf(t->out, "%s %s bit %d = %llu\n", kind, name, i, value >> i & 1);
}

static void show_method(struct test *t, u16 object, const struct uverbs_method_def *method)
{
	int i;

	seq_printf(t->out, "method %#x/%#x\n", object, method->id);
	for (i = 0; i < method->num_attrs; i++)
		seq_printf(t->out, "method %#x/%#x/%#x\n", object, method->id,
			   (*method->attrs)[i]->id);
}

static void show_ioctls(struct test *t, const struct uapi_definition *entry)
{
	int i;

	for (; entry && entry->kind != UAPI_DEF_END; entry++) {
		const struct uverbs_object_def *object = entry->chain_obj_tree;

		if (entry->kind == UAPI_DEF_CHAIN)
			show_ioctls(t, entry->chain);
		else if (entry->kind == UAPI_DEF_CHAIN_OBJ_TREE)
			for (i = 0; i < object->num_methods; i++)
				show_method(t, object->id, (*object->methods)[i]);
	}
}

static void show_operation(struct test *t, const char *name, bool exists)
{
	if (exists)
		seq_printf(t->out, "operation %s\n", name);
}

static void facts(struct test *t)
{
	const struct ib_device_attr *device = &t->device->attrs;
	struct ib_port_attr port;

	must(t, ib_query_port(t->device, PORT, &port));
#include "generated/members.h"
	seq_printf(t->out, "port ip_gids = %d\ndevice vectors = %d\n", port.ip_gids,
		   t->device->num_comp_vectors);
	show_ioctls(t, t->device->driver_def);
}

const struct test_case fact_cases[] = {
	CASE(facts),
	{}
};
