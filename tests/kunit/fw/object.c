// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every kind of firmware object through each outcome of its create and its destroy. */
#define mlx5_cmd_exec firmware_command
#define mlx5_cmd_do firmware_command
#define mlx5_create_cq firmware_create_cq
#define mlx5_core_access_reg firmware_register
#define mlx5_core_create_cq firmware_create_cq
#define mlx5_core_destroy_cq firmware_destroy_cq
#include <fw/command.c>
#include <fw/deferred.c>
#include <fw/kinds.c>
#include <fw/object.c>

#include "fixture.h"

#define NUMBER 0x123456
#define UID 0x77

static struct {
	struct kunit *test;
	struct mlxr_dev *dev;
	/* A CQ's handle lies in this, and that of a PSV is followed by its twin's. */
	struct mlxr_fw_cq cq;
	struct mlxr_object handles[2];
	struct mlxr_memory memory;
	/* What the next commands give, and whether mlx5_core has given the card up. */
	int result;
	bool is_dying;
	u16 opcodes[8];
	int commands, frees;
} rig;

int firmware_command(struct mlx5_core_dev *mdev, void *in, int in_size, void *out, int out_size)
{
	__be32 *reply = out;
	int word;

	/* Device memory has no uid. */
	if (rig.test->param_value != &mlxr_kinds[MLXR_MEMIC])
		KUNIT_EXPECT_EQ(rig.test, MLX5_GET(alloc_pd_in, in, uid), UID);
	rig.opcodes[rig.commands++ % ARRAY_SIZE(rig.opcodes)] = MLX5_GET(alloc_pd_in, in, opcode);
	for (word = 2; word < out_size / sizeof(*reply); word++)
		reply[word] = cpu_to_be32(NUMBER + (word == 5));
	return rig.result;
}

int firmware_create_cq(struct mlx5_core_dev *mdev, struct mlx5_core_cq *cq, u32 *in, int in_size,
		       u32 *out, int out_size)
{
	cq->cqn = NUMBER;
	cq->eq = ZERO_SIZE_PTR;
	refcount_set(&cq->refcount, 1);
	init_completion(&cq->free);
	return firmware_command(mdev, in, in_size, out, out_size);
}

int firmware_destroy_cq(struct mlx5_core_dev *mdev, struct mlx5_core_cq *cq)
{
	rig.opcodes[rig.commands++] = MLX5_CMD_OP_DESTROY_CQ;
	return rig.result;
}

int firmware_register(struct mlx5_core_dev *mdev, void *in, int in_size, void *out, int out_size,
		      u16 id, int argument, int write)
{
	return -EOPNOTSUPP;
}

void mlxr_card_check(struct mlxr_dev *dev)
{
	dev->fatal.is_stopped |= rig.is_dying;
}

void mlxr_memory_free(struct mlx5_core_dev *mdev, struct mlxr_memory *memory)
{
	rig.frees += memory->buffer.npages;
	kfree(memory->destroy_command);
}

int mlxr_dct_drain(struct mlxr_dev *dev, struct mlxr_object *dct)
{
	return 0;
}

int mlxr_log_create(struct mlxr_dev *dev, const char *verb, enum mlxr_kind kind, int err)
{
	return err;
}

void mlxr_memory_list_pages(struct mlxr_memory *memory, __be64 *list) {}

static int fake_card_new(struct kunit *test)
{
	memset(&rig, 0, sizeof(rig));
	rig.test = test;
	rig.dev = kunit_kzalloc(test, sizeof(*rig.dev), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, rig.dev);
	rig.dev->mdev = kunit_kzalloc(test, sizeof(*rig.dev->mdev), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, rig.dev->mdev);
	mlxr_deferred_init(rig.dev);
	return 0;
}

static void fake_card_free(struct kunit *test)
{
	mlxr_deferred_free(rig.dev);
}

static const struct mlxr_kind_info *info_of(struct kunit *test)
{
	return test->param_value;
}

static struct mlxr_object *handle_of(struct kunit *test)
{
	return info_of(test) == &mlxr_kinds[MLXR_CQ] ? &rig.cq.object : rig.handles;
}

/* The object has a page of memory, and uses a UAR. */
static int try_create(struct kunit *test, int result)
{
	static const u8 hash_key[MLX5_FLD_SZ_BYTES(tirc, rx_hash_toeplitz_key)];
	static struct ib_wq wq, *wqs[] = { &wq };
	static struct scatterlist page;
	static struct ib_umem umem = { .sgt_append.sgt.sgl = &page };
	const void *const shapes[MLXR_KINDS] = {
		[MLXR_MKEY] = &(struct mlxr_mkey_shape){},
		[MLXR_CQ] = &(struct mlxr_cq_shape){ 4, 64 },
		[MLXR_QP] = &(struct mlxr_qp_shape){},
		[MLXR_RMP ... MLXR_RQ] = &(struct mlxr_wq_shape){ { 4, 6 } },
		[MLXR_RQT] = &(struct ib_rwq_ind_table_init_attr){ 0, wqs },
		[MLXR_TIS] = &(struct mlxr_tis_shape){},
		[MLXR_DCT] = &(struct mlxr_dct_shape){},
		[MLXR_UCTX] = &(u32){ 0 },
		[MLXR_UMEM] = &(bool){ false },
		[MLXR_MEMIC] = &(struct mlxr_memic_shape){},
		[MLXR_TIR] = &(struct mlxr_tir_shape){ .hash_key = hash_key },
	};
	enum mlxr_kind kind = info_of(test) - mlxr_kinds;
	struct mlxr_object *object = handle_of(test);

	rig.memory = (struct mlxr_memory){ .umem = &umem };
	rig.memory.buffer = (struct mlx5_frag_buf){ .npages = 1, .page_shift = PAGE_SHIFT };
	*object = (struct mlxr_object){ .uid = UID, .memory = &rig.memory };
	object->uses.uar = (struct mlxr_id){ 7, MLXR_UAR };
	rig.result = result;
	return mlxr_object_create(rig.dev, object, kind, shapes[kind]);
}

/* Its destroy will give @result. */
static struct mlxr_object *made(struct kunit *test, int result)
{
	KUNIT_ASSERT_EQ(test, try_create(test, 0), 0);
	rig.commands = 0;
	rig.result = result;
	return handle_of(test);
}

static void expect_ended(struct kunit *test, int commands, int frees)
{
	KUNIT_EXPECT_FALSE(test, mlxr_object_exists(handle_of(test)));
	KUNIT_EXPECT_EQ(test, rig.commands, commands);
	KUNIT_EXPECT_EQ(test, rig.frees, frees);
}

static int destroy_uar(void)
{
	rig.result = 0;
	return mlxr_object_destroy(rig.dev, &(struct mlxr_object){ { 7, MLXR_UAR }, .uid = UID });
}

static void made_and_destroyed(struct kunit *test)
{
	struct mlxr_object *object = handle_of(test);

	KUNIT_ASSERT_EQ(test, try_create(test, 0), 0);
	if (object->id.kind != MLXR_MEMIC)
		KUNIT_EXPECT_EQ(test, (u32)object->id.number, NUMBER);
	KUNIT_EXPECT_PTR_EQ(test, &mlxr_kinds[object->id.kind], info_of(test));
	if (object->id.kind == MLXR_PSV)
		KUNIT_EXPECT_EQ(test, (u32)object[1].id.number, NUMBER + 1);
	KUNIT_EXPECT_EQ(test, mlxr_object_destroy(rig.dev, object), 0);
	KUNIT_EXPECT_EQ(test, rig.opcodes[0], info_of(test)->create);
	KUNIT_EXPECT_EQ(test, rig.opcodes[1], info_of(test)->destroy);
	/* A kind's destroy opcode is the first or the second after its create opcode. */
	KUNIT_EXPECT_LE(test, (u16)(rig.opcodes[1] - rig.opcodes[0] - 1), 1);
	KUNIT_EXPECT_EQ(test, mlxr_object_destroy(rig.dev, object), 0);
	expect_ended(test, 2, 1);
}

static void create_is_refused(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, try_create(test, -EINVAL), -EINVAL);
	KUNIT_EXPECT_EQ(test, mlxr_object_destroy(rig.dev, handle_of(test)), 0);
	expect_ended(test, 1, 1);
	KUNIT_EXPECT_EQ(test, destroy_uar(), 0);
}

static void create_times_out(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, try_create(test, -ETIMEDOUT), -ETIMEDOUT);
	mlxr_object_destroy(rig.dev, handle_of(test));
	KUNIT_EXPECT_EQ(test, destroy_uar(), -EBUSY);
	mlxr_deferred_retry(rig.dev);
	expect_ended(test, 1, 0);
	mlxr_deferred_free(rig.dev);
	expect_ended(test, 1, 1);
}

static void card_dies_in_create(struct kunit *test)
{
	rig.is_dying = true;
	KUNIT_EXPECT_EQ(test, try_create(test, -ETIMEDOUT), -ETIMEDOUT);
	KUNIT_EXPECT_TRUE(test, mlxr_card_is_dead(rig.dev));
	mlxr_object_destroy(rig.dev, handle_of(test));
	expect_ended(test, 1, 1);
}

static void refusal_is_returned(struct kunit *test)
{
	struct mlxr_object *object = made(test, -EIO);

	KUNIT_EXPECT_EQ(test, mlxr_object_try_destroy(rig.dev, object, true), -EIO);
	KUNIT_EXPECT_TRUE(test, mlxr_object_exists(object) && !rig.frees);
	rig.result = 0;
	KUNIT_EXPECT_EQ(test, mlxr_object_try_destroy(rig.dev, object, true), 0);
	expect_ended(test, 2, 1);
}

static void refusal_is_deferred(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mlxr_object_destroy(rig.dev, made(test, -EIO)), -EIO);
	KUNIT_EXPECT_EQ(test, destroy_uar(), -EBUSY);
	rig.result = -EIO;
	mlxr_deferred_retry(rig.dev);
	expect_ended(test, 2, 0);

	rig.result = 0;
	mlxr_deferred_retry(rig.dev);
	expect_ended(test, 4, 1);
	KUNIT_EXPECT_EQ(test, rig.opcodes[2], info_of(test)->destroy);
	KUNIT_EXPECT_EQ(test, rig.opcodes[3], MLX5_CMD_OP_DEALLOC_UAR);
	KUNIT_EXPECT_TRUE(test, list_empty(&rig.dev->deferred.of_device.objects));
}

static void destroy_times_out(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mlxr_object_try_destroy(rig.dev, made(test, -ETIMEDOUT), true), 0);
	KUNIT_EXPECT_EQ(test, destroy_uar(), -EBUSY);
	mlxr_deferred_retry(rig.dev);
	expect_ended(test, 1, 0);
	rig.is_dying = true;
	mlxr_deferred_retry(rig.dev);
	expect_ended(test, 1, 1);
}

static void card_dies_in_destroy(struct kunit *test)
{
	struct mlxr_object *object = made(test, -EIO);

	rig.is_dying = true;
	KUNIT_EXPECT_EQ(test, mlxr_object_try_destroy(rig.dev, object, true), 0);
	KUNIT_EXPECT_TRUE(test, mlxr_card_is_dead(rig.dev));
	expect_ended(test, 1, 1);
}

/* The close tries again, and then destroys the user context. */
static void refusal_stays_with_its_process(struct kunit *test)
{
	struct mlxr_object uctx = { { UID, MLXR_UCTX }, .uid = UID };
	struct mlxr_refused own;

	KUNIT_ASSERT_EQ(test, mlxr_deferred_open(rig.dev, &uctx, &own), 0);
	KUNIT_EXPECT_EQ(test, mlxr_object_destroy(rig.dev, made(test, -EIO)), -EIO);
	KUNIT_EXPECT_EQ(test, destroy_uar(), -EBUSY);
	KUNIT_EXPECT_TRUE(test, list_empty(&rig.dev->deferred.of_device.objects));
	mlxr_deferred_close(rig.dev, &uctx, &own);
	expect_ended(test, 4, 1);
	KUNIT_EXPECT_EQ(test, rig.opcodes[3], MLX5_CMD_OP_DESTROY_UCTX);
	KUNIT_EXPECT_TRUE(test, list_empty(&rig.dev->deferred.of_device.objects));
}

static const void *each_kind(const void *last, char *description)
{
	const struct mlxr_kind_info *info = last ? last : mlxr_kinds;

	/* The last kinds have no create command of the driver's. */
	if (!(++info)->create)
		return NULL;
	strscpy(description, info->name, KUNIT_PARAM_DESC_SIZE);
	return info;
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(made_and_destroyed, each_kind),
	KUNIT_CASE_PARAM(create_is_refused, each_kind),
	KUNIT_CASE_PARAM(create_times_out, each_kind),
	KUNIT_CASE_PARAM(card_dies_in_create, each_kind),
	KUNIT_CASE_PARAM(refusal_is_returned, each_kind),
	KUNIT_CASE_PARAM(refusal_is_deferred, each_kind),
	KUNIT_CASE_PARAM(refusal_stays_with_its_process, each_kind),
	KUNIT_CASE_PARAM(destroy_times_out, each_kind),
	KUNIT_CASE_PARAM(card_dies_in_destroy, each_kind),
	{}
};

static struct kunit_suite suite = {
	.name = "mlxr_object",
	.init = fake_card_new,
	.exit = fake_card_free,
	.test_cases = cases,
};

kunit_test_suite(suite);
