/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one way to make and to destroy an object in firmware. fw/kinds.c describes each kind. */
#ifndef MLXR_FW_OBJECT_H
#define MLXR_FW_OBJECT_H

#include "fw/memory.h"

struct mlxr_dev;

enum mlxr_kind {
	MLXR_NO_OBJECT,
	MLXR_PD,
	MLXR_XRCD,
	MLXR_UAR,
	MLXR_COUNTER_SET,
	MLXR_TRANSPORT_DOMAIN,
	MLXR_MKEY,
	MLXR_PSV,
	MLXR_CQ,
	MLXR_QP,
	MLXR_RMP,
	MLXR_XRC_SRQ,
	MLXR_SQ,
	MLXR_RQ,
	MLXR_RQT,
	MLXR_TIS,
	MLXR_TIR,
	MLXR_DCT,
	MLXR_UCTX,
	MLXR_UMEM,
	MLXR_MEMIC,
	/* A process writes the create command of these, and may have two handles of the second. */
	MLXR_DEVX_OBJECT,
	MLXR_DEVX_ENTRY,
	MLXR_KINDS
};

struct mlxr_id {
	u32 number:24;
	u32 kind:8;
};

/* `domain` is an XRC or a transport domain, or the PD to which a revoked mkey goes. */
union mlxr_uses {
	struct {
		struct mlxr_id pd, domain, cq, recv_cq, queue, uar, counter_set;
	};
	struct mlxr_id all[7];
};

/**
 * struct mlxr_object - the handle of a firmware object, which starts zeroed
 * @id: its kind and number. Both are zero until it is made, and after its destroy.
 * @uses: the objects that it names. None of them is destroyed while its own destroy is deferred.
 * @uid: the firmware user context of its commands. Zero is the kernel's.
 * @owner: the user context whose process has it, if its commands are the kernel's all the same
 * @ece: of a QP and a DCT, the connection options that firmware answered the create with
 * @is_drained: of a DCT
 * @memory: what the card reaches through it, or NULL. Only the destroy frees that.
 */
struct mlxr_object {
	struct mlxr_id id;
	union mlxr_uses uses;
	u16 uid;
	u16 owner;
	u32 ece;
	bool is_drained;
	struct mlxr_memory *memory;
};

static inline bool mlxr_object_exists(const struct mlxr_object *object)
{
	return object->id.kind != MLXR_NO_OBJECT;
}

/* The caller has set `uses` and `memory`. After a failure too, a destroy frees the memory. */
int mlxr_object_create(struct mlxr_dev *dev, struct mlxr_object *object, enum mlxr_kind kind,
		       const void *shape);
/*
 * The same with a process's own command, whose refusal gives -EREMOTEIO and no log line. The caller
 * then sets the number.
 */
int mlxr_object_create_raw(struct mlxr_dev *dev, struct mlxr_object *object, enum mlxr_kind kind,
			   void *in, int in_length, void *out, int out_length);
/* Leaves the handle empty. An error means that the card has kept the object, which is deferred. */
int mlxr_object_destroy(struct mlxr_dev *dev, struct mlxr_object *object);
/* The same, but an error means that nothing has changed, and comes only with @may_fail. */
int mlxr_object_try_destroy(struct mlxr_dev *dev, struct mlxr_object *object, bool may_fail);

/* The two halves of a destroy. The second frees the memory, or after an @err defers that. */
int mlxr_object_send_destroy(struct mlxr_dev *dev, struct mlxr_object *object);
void mlxr_object_release(struct mlxr_dev *dev, struct mlxr_object *object, int err);

#endif
