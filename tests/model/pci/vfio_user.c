// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <errno.h>
#include <linux/vfio.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/guest.h"
#include "base/timer.h"
#include "firmware/life.h"
#include "pci/bar.h"
#include "pci/config.h"
#include "pci/vfio_user.h"

#define FLAG_REPLY 0x01
#define FLAG_NO_REPLY 0x10
#define FLAG_ERROR 0x20
#define BODY_LIMIT 8192
/* Timers get their turn even while the guest keeps writing. */
#define MESSAGES_PER_TURN 64
#define OUR_CAPABILITIES "{\"capabilities\":{\"max_msg_fds\":16,\"max_data_xfer_size\":4096}}"

struct message {
	struct {
		u16 id;
		u16 request;
		u32 size;
		u32 flags;
		u32 error;
	} header;
	union {
		struct {
			u16 major, minor;
			char capabilities[];
		} version;
		struct {
			u32 size, flags;
			u64 offset, address, length;
		} map;
		struct {
			u32 size, flags;
			u64 address, length;
		} unmap;
		struct {
			u64 offset;
			u32 region, length;
			u8 bytes[];
		} access;
		struct vfio_device_info device;
		struct vfio_region_info region;
		struct vfio_irq_info irq;
		struct vfio_irq_set irqs;
		u8 body[BODY_LIMIT];
	};
};

struct server {
	struct card *card;
	struct config_space config;
	/* It listens until the client has connected. */
	int socket;
	bool connected;
	/* A request, which its handler turns into the reply. */
	struct message message;
	/* The descriptors that came with it. A handler that keeps one sets it to -1. */
	int fds[MSIX_VECTORS];
	u32 fd_count;
};

/* Each handler returns the length of the reply's body, or a negative errno. */
static int agree_version(struct server *server, struct message *message)
{
	if (message->version.major)
		return -ENOTSUP;
	message->version.minor = 0;
	memcpy(message->body + sizeof(message->version), OUR_CAPABILITIES,
	       sizeof(OUR_CAPABILITIES));
	return sizeof(message->version) + sizeof(OUR_CAPABILITIES);
}

static int map_memory(struct server *server, struct message *message)
{
	void *memory;

	/* ROMs come without a descriptor. Every card sees the memory that the first is given. */
	if (!server->fd_count || server->card->index)
		return 0;
	memory = mmap(NULL, message->map.length, PROT_READ | PROT_WRITE, MAP_SHARED, server->fds[0],
		      message->map.offset);
	if (memory == MAP_FAILED)
		return -errno;
	guest_map(message->map.address, message->map.length, memory,
		  message->map.flags & VFIO_DMA_MAP_FLAG_WRITE);
	return 0;
}

static int unmap_memory(struct server *server, struct message *message)
{
	bool all = message->unmap.flags & VFIO_DMA_UNMAP_FLAG_ALL;

	if (!server->card->index)
		guest_unmap(all ? 0 : message->unmap.address, all ? ~0ULL : message->unmap.length);
	return sizeof(message->unmap);
}

static int describe_device(struct server *server, struct message *message)
{
	message->device.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET;
	message->device.num_regions = VFIO_PCI_NUM_REGIONS;
	message->device.num_irqs = VFIO_PCI_NUM_IRQS;
	return offsetof(struct vfio_device_info, cap_offset);
}

static u64 region_size(u32 region)
{
	if (region == VFIO_PCI_BAR0_REGION_INDEX)
		return BAR_BYTES;
	return region == VFIO_PCI_CONFIG_REGION_INDEX ? PCI_CFG_SPACE_EXP_SIZE : 0;
}

static int describe_region(struct server *server, struct message *message)
{
	u32 access = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	u32 index = message->region.index;

	message->region = (struct vfio_region_info){
		.argsz = sizeof(message->region),
		.flags = region_size(index) ? access : 0,
		.index = index,
		.size = region_size(index),
	};
	return sizeof(message->region);
}

static int describe_irq(struct server *server, struct message *message)
{
	message->irq.flags = VFIO_IRQ_INFO_EVENTFD;
	message->irq.count = message->irq.index == VFIO_PCI_MSIX_IRQ_INDEX ? MSIX_VECTORS : 0;
	return sizeof(message->irq);
}

static int set_irqs(struct server *server, struct message *message)
{
	const struct vfio_irq_set *irqs = &message->irqs;
	u32 count = irqs->count ?: MSIX_VECTORS;

	if (irqs->index != VFIO_PCI_MSIX_IRQ_INDEX || !(irqs->flags & VFIO_IRQ_SET_ACTION_TRIGGER))
		return 0;
	if ((u64)irqs->start + count > MSIX_VECTORS)
		return -EINVAL;
	for (u32 i = 0; i < count; i++) {
		int *interrupt = &server->card->interrupts[irqs->start + i];

		if (*interrupt >= 0)
			close(*interrupt);
		*interrupt = i < server->fd_count ? server->fds[i] : -1;
		server->fds[i] = -1;
	}
	return 0;
}

static bool access_fits(const struct message *message)
{
	u64 size = region_size(message->access.region);

	return message->access.length <= BODY_LIMIT - sizeof(message->access) &&
	       message->access.offset < size &&
	       message->access.length <= size - message->access.offset;
}

static int read_region(struct server *server, struct message *message)
{
	u8 *bytes = message->body + sizeof(message->access);

	if (!access_fits(message))
		return -EINVAL;
	if (message->access.region == VFIO_PCI_CONFIG_REGION_INDEX)
		config_read(server->card, &server->config, message->access.offset, bytes,
			    message->access.length);
	else
		bar_read(server->card, message->access.offset, bytes, message->access.length);
	return sizeof(message->access) + message->access.length;
}

static int write_region(struct server *server, struct message *message)
{
	const u8 *bytes = message->body + sizeof(message->access);

	if (!access_fits(message))
		return -EINVAL;
	if (message->access.region == VFIO_PCI_CONFIG_REGION_INDEX)
		config_write(server->card, &server->config, message->access.offset, bytes,
			     message->access.length);
	else
		bar_write(server->card, message->access.offset, bytes, message->access.length);
	return sizeof(message->access);
}

static int reset_device(struct server *server, struct message *message)
{
	life_restart(server->card);
	return 0;
}

static int (*const handlers[])(struct server *server, struct message *message) = {
	[1] = agree_version,
	[2] = map_memory,
	[3] = unmap_memory,
	[4] = describe_device,
	[5] = describe_region,
	[7] = describe_irq,
	[8] = set_irqs,
	[9] = read_region,
	[10] = write_region,
	[13] = reset_device,
};

static bool receive(struct server *server)
{
	struct message *message = &server->message;
	struct iovec into = { &message->header, sizeof(message->header) };
	union {
		struct cmsghdr header;
		u8 space[CMSG_SPACE(sizeof(server->fds))];
	} control;
	struct msghdr envelope = {
		.msg_iov = &into,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length;

	if (recvmsg(server->socket, &envelope, MSG_WAITALL) != sizeof(message->header))
		return false;
	server->fd_count = 0;
	if (CMSG_FIRSTHDR(&envelope)) {
		server->fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(server->fds, CMSG_DATA(&control.header), server->fd_count * sizeof(int));
	}

	length = (ssize_t)message->header.size - sizeof(message->header);
	if (length < 0 || length > BODY_LIMIT)
		errx(2, "QEMU sent a message of %u bytes; the limit is %d", message->header.size,
		     BODY_LIMIT);
	return !length || recv(server->socket, message->body, length, MSG_WAITALL) == length;
}

static bool serve_one(struct server *server)
{
	struct message *message = &server->message;
	int result = -ENOTSUP;

	if (!receive(server))
		return false;
	if (message->header.request < ARRAY_SIZE(handlers) && handlers[message->header.request])
		result = handlers[message->header.request](server, message);
	for (u32 i = 0; i < server->fd_count; i++)
		if (server->fds[i] >= 0)
			close(server->fds[i]);
	if (message->header.flags & FLAG_NO_REPLY)
		return true;

	message->header.flags = FLAG_REPLY | (result < 0 ? FLAG_ERROR : 0);
	message->header.error = MAX(-result, 0);
	message->header.size = sizeof(message->header) + MAX(result, 0);
	return send(server->socket, message, message->header.size, MSG_NOSIGNAL) > 0;
}

static bool take_turn(struct server *server)
{
	int listener = server->socket;

	if (server->connected)
		return serve_one(server);
	server->socket = accept(listener, NULL, NULL);
	if (server->socket < 0)
		err(2, "accept");
	close(listener);
	server->connected = true;
	return true;
}

/* Returns the count of messages served, or -1 when a client has hung up. */
static int serve_arrivals(struct server *servers, u32 count, u64 wait)
{
	struct timespec limit = { wait / (1000 * MILLISECOND), wait % (1000 * MILLISECOND) };
	struct pollfd readable[MAX_FUNCTIONS];
	int ready;

	for (u32 i = 0; i < count; i++)
		readable[i] = (struct pollfd){ servers[i].socket, POLLIN };
	ready = ppoll(readable, count, wait == NEVER ? NULL : &limit, NULL);
	for (u32 i = 0; i < count && ready > 0; i++)
		if (readable[i].revents && !take_turn(&servers[i]))
			return -1;
	return MAX(ready, 0);
}

void vfio_user_serve(struct card *cards, const int *listeners, u32 count)
{
	static struct server servers[MAX_FUNCTIONS];
	int served = 0;

	for (u32 i = 0; i < count; i++) {
		servers[i].card = &cards[i];
		servers[i].socket = listeners[i];
		config_reset(&cards[i], &servers[i].config);
	}
	while (served >= 0) {
		served = serve_arrivals(servers, count, timers_run());
		for (int n = 1; served > 0 && n < MESSAGES_PER_TURN; n++)
			served = serve_arrivals(servers, count, 0);
	}
	for (u32 i = 0; i < count; i++)
		close(servers[i].socket);
}
