/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Valid requests in the kernel's own format, which a case may then bend as no library would. */
#ifndef USER_REQUEST_H
#define USER_REQUEST_H

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "link.h"

#define REQUEST_BYTES 512

struct request {
	u32 command;
	/* The core's part of the body comes first, and the driver's follows. So with the reply. */
	u32 core, driver, core_reply, driver_reply;
	union {
		u8 body[REQUEST_BYTES];
		u64 words[REQUEST_BYTES / 8];
	};
	u8 reply[REQUEST_BYTES];
	/* For each byte of the body. */
	enum { BYTE_FREE, BYTE_FIXED, BYTE_ADDRESS } roles[REQUEST_BYTES];
	/* The command that destroys what this one makes, and the handle's place in the reply. */
	u32 undo, handle_at;
	/* What was made only for this request to work on. */
	u32 subject_undo, subject;
	int fd;
};

struct request_kind {
	const char *name;
	void (*build)(struct request *request);
};

/* Ends with an empty kind. */
extern const struct request_kind request_kinds[];

struct world {
	struct end end;
	u32 uar;
	u64 uar_offset;
	u8 *read_only;
};

extern struct world world;

void world_start(void);
/* Returns an errno. */
int uar_alloc(int fd, u64 type, u32 *index, u64 *offset, u32 *handle);
int uar_free(int fd, u32 handle);

struct request *request_new(const char *kind);
int request_send(struct request *request);
/* Destroys what the request made, if it succeeded, and what it worked on. */
void request_end(struct request *request, int error);

#endif
