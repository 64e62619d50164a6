/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A process's hold on the device: its ucontext, and the pages that it maps. */
#ifndef MLXR_USER_UCONTEXT_H
#define MLXR_USER_UCONTEXT_H

#include "fw/device.h"
#include "user/abi.h"

struct mlxr_ucontext {
	struct ib_ucontext ibucontext;
	/* Whether its CQEs name a queue by the library's own index. */
	bool user_indexes;
	/* Exists with DEVX. Its number is the uid of the process's objects. */
	struct mlxr_object uctx;
	struct mlxr_refused refused;
	struct mutex devx_mutex; /* its subscriptions to events */
	struct mlxr_record_pages *records;
	/* Counts its QPs, so that they spread over a bond's ports whatever others do. */
	atomic_t turns;
	/* Exists while an Ethernet object uses it. The device's Ethernet mutex covers the rest. */
	struct mlxr_object transport_domain;
	unsigned int transport_domain_users;
	/* Counts that domain, and the domains and TIRs that the process has made itself. */
	unsigned int frame_users;
};

static inline struct mlxr_ucontext *to_mlxr_ucontext(struct ib_ucontext *ibucontext)
{
	return container_of(ibucontext, struct mlxr_ucontext, ibucontext);
}

static inline u16 mlxr_uid(const struct mlxr_ucontext *ucontext)
{
	return ucontext ? ucontext->uctx.id.number : 0;
}

/* NULL without @udata. */
static inline struct mlxr_ucontext *mlxr_ucontext_of(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct mlxr_ucontext, ibucontext);
}

static inline struct mlxr_dev *mlxr_ucontext_device(const struct mlxr_ucontext *ucontext)
{
	return to_mlxr_dev(ucontext->ibucontext.device);
}

bool mlxr_offers_blueflame(const struct mlxr_dev *dev);
int mlxr_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
int mlxr_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs);
void mlxr_dealloc_ucontext(struct ib_ucontext *ibucontext);
void mlxr_disassociate_ucontext(struct ib_ucontext *ibucontext);
/* Turns the index that the library chose into the one for a queue's CQEs. */
int mlxr_user_index(const struct mlxr_ucontext *ucontext, u32 wanted, u32 *index,
		    struct mlxr_refusal *why);

/* Pages of the BAR that a process can map. */
struct mlxr_mapping {
	struct rdma_user_mmap_entry entry;
	u32 first_page;
	bool write_combining;
	/* Runs once the entry is removed, and nothing maps or holds it. */
	void (*release)(struct mlxr_dev *dev, struct mlxr_mapping *mapping);
};

/* libmlx5 finds such a mapping by the low 16 bits of its entry's offset. */
int mlxr_mapping_offer_memic(struct ib_ucontext *ibucontext, struct mlxr_mapping *mapping,
			     size_t length);

/* A page of doorbells. It lives until its handle, its mappings and its queues are gone. */
struct mlxr_uar {
	struct mlxr_mapping mapping;
	struct mlxr_object object;
};

struct mlxr_uar *mlxr_uar_alloc(struct ib_ucontext *ibucontext, bool write_combining);
/* Takes a reference for a queue. Another ucontext's page is refused. */
int mlxr_uar_get(struct mlxr_ucontext *ucontext, u32 index, struct mlxr_uar **uar,
		 struct mlxr_refusal *why);
/* @uar may be NULL. */
void mlxr_uar_put(struct mlxr_uar *uar);
int mlxr_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);
void mlxr_mmap_free(struct rdma_user_mmap_entry *entry);

/* The card's clock has a page to itself only where pages are small. */
#define MLXR_MAPS_CLOCK (PAGE_SIZE == MLX5_ADAPTER_PAGE_SIZE)
#define MLXR_CLOCK_AT offsetof(struct mlx5_init_seg, internal_timer_h)

/* Whether new contexts can have DEVX, which needs a module beside this one. */
extern bool mlxr_devx_is_available;
extern const struct uapi_definition mlxr_ucontext_ioctls[];

#endif
