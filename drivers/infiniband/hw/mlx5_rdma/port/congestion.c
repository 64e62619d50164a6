// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The card's congestion settings, in debugfs. Start-up scripts know them by these paths. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <mlxr/ifc.h>

#include "port/port.h"

#define TEXT_BYTES 32

enum protocol { REACTION_POINT = 1, NOTIFICATION_POINT, GENERAL };

#define FIELD(protocol, ...) { protocol, __mlx5_bit_off(__VA_ARGS__), __mlx5_bit_sz(__VA_ARGS__) }
#define RP(name) FIELD(REACTION_POINT, cong_control_r_roce_ecn_rp, name)
#define NP(name) FIELD(NOTIFICATION_POINT, cong_control_r_roce_ecn_np, name)
#define ALL(name) FIELD(GENERAL, mlxr_cong_general, name)

/* Settings that share a selector are written together, so writing one zeroes the other. */
static const struct setting {
	const char *name;
	u8 selector;
	struct {
		u8 protocol;
		/* In bits. */
		u16 offset, size;
	};
	/* Writing it also marks it as valid. */
	bool has_valid_bit;
} settings[] = {
	{ "np_cnp_dscp", 3, NP(cnp_dscp) },
	{ "np_cnp_prio", 4, NP(cnp_802p_prio) },
	{ "np_cnp_prio_mode", 4, NP(cnp_prio_mode) },
	{ "np_min_time_between_cnps", 2, NP(min_time_between_cnps) },
	{ "rp_ai_rate", 7, RP(rpg_ai_rate) },
	{ "rp_byte_reset", 4, RP(rpg_byte_reset) },
	{ "rp_clamp_tgt_rate", 1, RP(clamp_tgt_rate) },
	{ "rp_clamp_tgt_rate_ati", 2, RP(clamp_tgt_rate_after_time_inc) },
	{ "rp_dce_tcp_g", 12, RP(dce_tcp_g) },
	{ "rp_dce_tcp_rtt", 13, RP(dce_tcp_rtt) },
	{ "rp_gd", 16, RP(rpg_gd) },
	{ "rp_hai_rate", 8, RP(rpg_hai_rate) },
	{ "rp_initial_alpha_value", 15, RP(initial_alpha_value) },
	{ "rp_max_rate", 6, RP(rpg_max_rate) },
	{ "rp_min_dec_fac", 9, RP(rpg_min_dec_fac) },
	{ "rp_min_rate", 10, RP(rpg_min_rate) },
	{ "rp_rate_reduce_monitor_period", 14, RP(rate_reduce_monitor_period) },
	{ "rp_rate_to_set_on_first_cnp", 11, RP(rate_to_set_on_first_cnp) },
	{ "rp_threshold", 5, RP(rpg_threshold) },
	{ "rp_time_reset", 3, RP(rpg_time_reset) },
	{ "rtt_resp_dscp", 0, ALL(rtt_resp_dscp), .has_valid_bit = true },
	{ "rtt_resp_dscp_valid", 0, ALL(rtt_resp_dscp_valid) },
};

struct mlxr_congestion {
	struct dentry *folder;
	struct setting_file {
		struct mlxr_dev *dev;
		const struct setting *setting;
	} files[ARRAY_SIZE(settings)];
};

static u32 setting_max(const struct setting *setting)
{
	return GENMASK(setting->size - 1, 0);
}

static u32 setting_shift(const struct setting *setting)
{
	return 32 - setting->offset % 32 - setting->size;
}

static int setting_show(struct seq_file *text, void *unused)
{
	const struct setting_file *file = text->private;
	const struct setting *setting = file->setting;
	u32 reply[MLX5_ST_SZ_DW(query_cong_params_out)] = {};
	u32 query[MLX5_ST_SZ_DW(query_cong_params_in)] = {};
	const __be32 *words = MLX5_ADDR_OF(query_cong_params_out, reply, congestion_parameters);
	int err;

	MLX5_SET(query_cong_params_in, query, cong_protocol, setting->protocol);
	MLX5_SET(query_cong_params_in, query, opcode, MLX5_CMD_OP_QUERY_CONG_PARAMS);
	err = mlx5_cmd_exec_inout(file->dev->mdev, query_cong_params, query, reply);
	if (!err)
		seq_printf(text, "%u\n", setting_max(setting) &
			   be32_to_cpu(words[setting->offset / 32]) >> setting_shift(setting));
	return err;
}

static int send_setting(struct mlxr_dev *dev, const struct setting *setting, u32 value)
{
	u32 command[MLX5_ST_SZ_DW(modify_cong_params_in)] = {};
	__be32 *words = MLX5_ADDR_OF(modify_cong_params_in, command, congestion_parameters);

	words[setting->offset / 32] = cpu_to_be32(value << setting_shift(setting));
	if (setting->has_valid_bit)
		MLX5_SET(mlxr_cong_general, words, rtt_resp_dscp_valid, 1);
	MLX5_SET(modify_cong_params_in, command, field_select, BIT(setting->selector));
	MLX5_SET(modify_cong_params_in, command, cong_protocol, setting->protocol);
	MLX5_SET(modify_cong_params_in, command, opcode, MLX5_CMD_OP_MODIFY_CONG_PARAMS);
	return mlx5_cmd_exec_in(dev->mdev, modify_cong_params, command);
}

static ssize_t setting_write(struct file *opened, const char __user *from, size_t count, loff_t *at)
{
	const struct setting_file *file = file_inode(opened)->i_private;
	const struct setting *setting = file->setting;
	char buffer[TEXT_BYTES] = "", *text;
	u32 value;
	int err;

	if (copy_from_user(buffer, from, min(count, sizeof(buffer) - 1)))
		return -EFAULT;
	text = strim(buffer);
	if (count >= sizeof(buffer) || kstrtou32(text, 0, &value) || value > setting_max(setting)) {
		dev_warn_ratelimited(file->dev->mdev->device,
				     "mlx5_rdma: %s takes a number from 0 to %u, not '%*pEhp'\n",
				     setting->name, setting_max(setting), (int)strlen(text), text);
		return -EINVAL;
	}
	err = send_setting(file->dev, setting, value);
	return err ? err : count;
}

static int setting_open(struct inode *inode, struct file *opened)
{
	return single_open(opened, setting_show, inode->i_private);
}

static const struct file_operations setting_operations = {
	.owner = THIS_MODULE,
	.open = setting_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.write = setting_write,
	.release = single_release,
};

int mlxr_congestion_start(struct mlxr_dev *dev)
{
	struct mlx5_core_dev *mdev = dev->mdev;
	bool has_general = MLX5_GET(mlxr_roce_cap, mdev->caps.hca[MLX5_CAP_ROCE]->cur,
				    roce_cc_general);
	struct mlxr_congestion *congestion;
	int i;

	if (!MLX5_CAP_GEN(mdev, cc_modify_allowed) || !MLX5_CAP_GEN(mdev, cc_query_allowed))
		return 0;
	congestion = kzalloc(sizeof(*congestion), GFP_KERNEL);
	if (!congestion)
		return -ENOMEM;
	congestion->folder = debugfs_create_dir("cc_params", mlx5_debugfs_get_dev_root(mdev));
	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		congestion->files[i] = (struct setting_file){ dev, &settings[i] };
		if (settings[i].protocol != GENERAL || has_general)
			debugfs_create_file(settings[i].name, 0600, congestion->folder,
					    &congestion->files[i], &setting_operations);
	}
	dev->port->congestion = congestion;
	return 0;
}

void mlxr_congestion_stop(struct mlxr_dev *dev)
{
	if (dev->port->congestion)
		debugfs_remove(dev->port->congestion->folder);
	kfree(dev->port->congestion);
}
