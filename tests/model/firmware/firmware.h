/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The firmware, and the command tables that it is made of. Each ends with an empty row. */
#ifndef MODEL_FIRMWARE_FIRMWARE_H
#define MODEL_FIRMWARE_FIRMWARE_H

#include "card/qp.h"
#include "firmware/command.h"
#include "inboxes.h"

extern const struct command_type hca_commands[];
extern const struct command_type port_commands[];
extern const struct command_type infiniband_commands[];
extern const struct command_type counter_commands[];
extern const struct command_type queue_commands[];
extern const struct command_type srq_commands[];
extern const struct command_type mkey_commands[];
extern const struct command_type qp_commands[];
extern const struct command_type transition_commands[];
extern const struct command_type rate_commands[];
extern const struct command_type multicast_commands[];
extern const struct command_type ethernet_commands[];
extern const struct command_type steering_commands[];
extern const struct command_type bond_commands[];
extern const struct command_type congestion_commands[];
extern const struct command_type context_commands[];
extern const struct command_type dct_commands[];
extern const struct command_type memic_commands[];

/* Brings a card with a profile to its state at power-on. */
void firmware_reset(struct card *card);
void port_reset(struct card *card);
void port_report_link(struct card *card);
/* Whether the command's QP or SQ may be given an entry of the rate table. */
bool rate_may_be_used(struct command *command, u32 index);
/* Whether the command's uid may send it at all, and then on the object that it names. */
bool context_allows(struct command *command);
bool context_owns(struct command *command);
bool context_may_send_frames(struct command *command);
/* Clears the fields that processes use, and that the kernel's header calls reserved. */
void context_clear_fields(const struct command *command, u8 *in);
/* Has the command's key use the device memory that it maps. */
bool memic_is_taken_for(struct command *command, u64 address, u64 length);
void dump_resource(struct command *command, u8 *data, bool write);
/* NULL, and a refusal, if there is none. */
struct traffic *command_flow_counter(struct command *command, u32 number);
bool bond_takes_demux_table(struct command *command);
bool affinity_is_offered(struct command *command, u32 port);
/* The one with that number, which counts from 1. NULL, and a refusal, if there is none. */
struct virtual_function *command_virtual_function(struct command *command, u32 number);
struct qp *command_underlay(struct command *command, u32 qpn);
/* The output is zeroed, and both buffers have at least 16 bytes. */
void firmware_execute(struct card *card, const u8 *in, u32 in_length, u8 *out, u32 out_length);
/* The same for a command that the guest has given up on, so that it never learns the result. */
void firmware_execute_late(struct card *card, const u8 *in, u32 in_length, u32 out_length);
/* Runs the entries of the command queue that a doorbell names. */
void firmware_doorbell(struct card *card, u32 slots);
/* Runs the commands that were held back, or drops them. */
void firmware_catch_up(struct card *card, bool run);

#endif
