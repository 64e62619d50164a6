/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The server's side of the vfio-user protocol, through which QEMU reaches the card. */
#ifndef MODEL_PCI_VFIO_USER_H
#define MODEL_PCI_VFIO_USER_H

#include "card/card.h"

/* Serves one client on each card's listening socket, until one hangs up. */
void vfio_user_serve(struct card *cards, const int *listeners, u32 count);

#endif
