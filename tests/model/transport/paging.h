/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Page faults. Each access is tried out first, and one side of a QP stalls on an absent page. */
#ifndef MODEL_TRANSPORT_PAGING_H
#define MODEL_TRANSPORT_PAGING_H

#include "transport/wqe.h"

/* Each says whether the next `length` bytes must wait, and raises a fault unless one is open. */
bool paging_stalls_send(const struct wqe *wqe, u64 length);
bool paging_stalls_receive(struct qp *qp, const struct sgl *sgl, u64 length);
/* `message` covers the whole message, of which `done` bytes have arrived. */
bool paging_stalls_rdma(struct qp *qp, struct access message, u64 done, u64 length);

/* Takes the two words of an answer. False when they name no open fault. */
bool paging_resume(struct card *card, u32 subject, u32 token, bool error);
/* The faults of a QP that is reset or destroyed may still be answered, to no effect. */
/* An object has been destroyed, so no fault that names it needs an answer. */
void paging_orphan(struct card *card, enum kind kind, u32 number);
void paging_detach(struct qp *qp);
void paging_forget_all(struct card *card);

#endif
