# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What syndromes mean. The vendor publishes few, so most of this is learned from public reports."""

from __future__ import annotations

from .findings import Completion, Error, Refusal

PEER = "the peer's log for the same moment"
# By status: the likely cause, and what to check.
STATUSES = {
    "LOC_LEN_ERR": (
        "A message did not fit its receive buffer, or a request was longer than the QP allows.",
        "the sender's message size against the receive's length; on UD the MTU, and the 40 bytes "
        "that precede each message.",
    ),
    "LOC_QP_OP_ERR": (
        "The card could not make sense of the WQE.",
        "that only one thread posts to the queue at a time, and that the opcode suits the QP.",
    ),
    "LOC_PROT_ERR": (
        "A local buffer is not covered by its key.",
        "the lkey, address, length and PD of each SGE, and that the region is still registered.",
    ),
    "WR_FLUSH_ERR": (
        "The QP was already in error, so this request never ran.",
        "the first error on this QP, or whether it was being disconnected.",
    ),
    "MW_BIND_ERR": (
        "A registration, an invalidation or a window's binding was refused.",
        "that the key is invalidated before each new registration, and that the page list fits "
        "the MR.",
    ),
    "BAD_RESP_ERR": ("The peer answered with a packet of the wrong kind.", f"{PEER}."),
    "LOC_ACCESS_ERR": (
        "A WRITE with immediate data came for memory that its key does not open.",
        "the rkey, range and rights that the peer was given.",
    ),
    "REM_INV_REQ_ERR": (
        "The peer's QP found the request invalid.",
        f"its access flags, its receives' sizes, the READ depth and MTU of both ends, and {PEER}.",
    ),
    "REM_ACCESS_ERR": (
        "The peer rejected the rkey, the range or the rights.",
        f"whether it has deregistered the region, exited or failed to register it, and {PEER}.",
    ),
    "REM_OP_ERR": (
        "The peer failed on its own side, most often over a receive's key.",
        f"{PEER}, which has the real error.",
    ),
    "RETRY_EXC_ERR": (
        "No acknowledgment came before the retries ran out.",
        "that the peer and its QP are alive, then the link, the MTU, the GID index, and loss on "
        "the way (local_ack_timeout_err in hw_counters).",
    ),
    "RNR_RETRY_EXC_ERR": (
        "The peer had no receive posted for as long as the QP would wait.",
        "that it posts receives early enough (its out_of_buffer in hw_counters), and rnr_retry.",
    ),
    "REM_ABORT_ERR": ("A receive was given up in mid-message.", f"{PEER}."),
}

IOMMU = "the kernel log for an IOMMU fault, and that the buffer is mapped until it completes."
# By status, vendor syndrome and perhaps hardware syndrome: a closer cause, and perhaps a check.
DETAILS: dict[tuple[object, ...], tuple[str, str | None]] = {
    ("LOC_LEN_ERR", 0x68, 0x60): (
        "An Ethernet send lacks the headers that this card wants inside the WQE.",
        "the sender's inline mode.",
    ),
    ("LOC_QP_OP_ERR", 0x68, 0x01): ("The card found other data where a WQE should begin.", None),
    ("LOC_QP_OP_ERR", 0x68, 0x86): (
        "A registration's page list is not padded to the card's unit.",
        "the version of the driver that built it.",
    ),
    ("LOC_PROT_ERR", 0x30): ("A shared receive's buffer was rejected.", None),
    ("LOC_PROT_ERR", 0x32): ("Arriving data met a key that is invalid, or in another PD.", None),
    ("LOC_PROT_ERR", 0x51): (
        "The card could not read the buffer, which in reports lay in a GPU.",
        "PCIe ACS and the IOMMU on the way between the two devices.",
    ),
    ("LOC_PROT_ERR", 0x52): ("The request names an lkey that is invalid or already freed.", None),
    ("LOC_PROT_ERR", 0x56): ("The card's write to the receive buffer was blocked.", IOMMU),
    ("MW_BIND_ERR", 0x78, 0x08): (
        "The key was in use where it should be free, or the reverse.",
        "that each registration follows an invalidation, and that both are fenced.",
    ),
    ("MW_BIND_ERR", 0x78, 0x0F): (
        "The page list is longer than the MR was made for.",
        "the number of segments against the MR's size, above all for MRs with gaps.",
    ),
    ("REM_ABORT_ERR", 0x93): (
        "The receive met a page fault, and was handed back.",
        "nothing, if it is rare: the driver or the library posts it again.",
    ),
    ("REM_ABORT_ERR", 0x99): (
        "The receive ended over a packet that was out of sequence.",
        "packet loss.",
    ),
}

RESET = "whether the card, or the function that it belongs to, was reset."
LIMITS = "how many such objects exist (rdma resource), against ibv_devinfo -v."
BUG = "the versions of the firmware and the driver, and report it with this line."
# By status: its name, the likely cause, and what to check.
COMMAND_STATUSES = {
    0x01: ("internal error", "Firmware has failed, or has been given up.", "devlink health."),
    0x02: ("bad operation", "This firmware or this function lacks the command.", BUG),
    0x03: ("bad parameter", "A value in the command is not allowed here.", "the verb's arguments."),
    0x04: ("bad system state", "The card is starting or stopping.", RESET),
    0x05: ("bad resource", "An object that it names is gone, or none is left to give.", LIMITS),
    0x06: ("resource busy", "The object is still in use.", "the order of destruction."),
    0x07: ("not ready", "Firmware is still starting.", RESET),
    0x08: ("limits exceeded", "The function has all the objects that it may have.", LIMITS),
    0x09: ("bad resource state", "The object is in use, or firmware no longer knows it.", RESET),
    0x0A: ("bad index", "An index lies outside its table.", "GID and P_Key indexes."),
    0x0F: ("no resources", "Firmware is out of memory or objects.", LIMITS),
    0x10: ("bad QP state", "The QP is not in the state that the move starts from.", "its errors."),
    0x30: ("bad packet", "A management packet was malformed.", "the tool that sent it."),
    0x40: ("too many CQEs", "The CQ holds more than its new size.", "that it is polled first."),
    0x50: ("bad input length", "Driver and firmware disagree on the command's size.", BUG),
    0x51: ("bad output length", "Driver and firmware disagree on the answer's size.", BUG),
}
UNKNOWN_STATUS = ("unknown status", "It is not known.", BUG)

COMMAND_SYNDROMES = {
    0x03BF6F: "The key has room for no entries, as after an overflow of its size.",
    0x177405: "The port number is not valid, as can happen in switchdev mode.",
    0x1870AD: "The CQ is unknown to firmware, as after a reset.",
    0x1D7771: "The CQ was already destroyed.",
    0x1E5585: "A register was read for a port that the function lacks.",
    0x25B161: "The QP is unknown to firmware, as after a reset.",
    0x35E6EC: "A key was refused, in reports while keys for protection information were made.",
    0x48B5C0: "This type of QP does not exist on a RoCE port.",
    0x65B500: "No QP is left; a few hundred of those advertised cannot be had.",
    0x7D49CB: "A bond was set up while SR-IOV was being enabled.",
    0x7EA02D: "The QP is unknown to firmware, as after a reset.",
    0x823F8D: "The QP's context sets ordering fields that this card lacks.",
    0x8708C3: "Firmware cannot combine this header rewrite with the rule's other actions.",
    0xD61C0B: "The queue names no timestamp format, while the clock runs in real time.",
}

# By command and status, where the status's own advice would lead nowhere.
COMMAND_DETAILS: dict[tuple[object, ...], tuple[str, str]] = {
    ("ALLOC_UAR", status): (
        "The function's UARs, its doorbell pages, have run out. Each open context takes several.",
        "how many processes have the device open. For more, raise the firmware's PF_LOG_BAR_SIZE "
        "(VF_LOG_BAR_SIZE for a virtual function) with mlxconfig, and reboot.",
    )
    for status in (0x08, 0x0F)
}

# By words of this driver's line. The first that fits counts.
OUR_REFUSALS = {
    "memlock limit": (
        "The process may lock no more memory.",
        "its limit: ulimit -l, LimitMEMLOCK of its service, or the memlock of its container.",
    ),
    "s maximum is": ("The card is full, or firmware is short of memory.", LIMITS),
    "firmware": (
        "Firmware refused the command behind this verb.",
        "mlx5_core's line just before this one, which has the command and its syndrome.",
    ),
    "": (
        "The driver refused the verb, and nothing changed.",
        "the value that the line names, in the program or module that made the call.",
    ),
}

HEALTH = "devlink health, and the log for a firmware or PCIe error before this line."
SILENT = (
    "Firmware did not answer in time: it is stuck or overloaded, or the card is gone.",
    HEALTH,
)
QUEUED = ("The command never started, since earlier ones held every slot.", "the first time-out.")
# By the line's words.
TIMEOUTS = {
    "unanswered": (
        "The peer fell silent, and the QP's owner gave up before the retries ran out.",
        STATUSES["RETRY_EXC_ERR"][1],
    ),
    "recovered after timeout": (
        "Firmware answered, but its interrupt was lost or late.",
        "the card's mlx5_async interrupt in /proc/interrupts, and whether its CPU was stalled.",
    ),
    "canceled on out of queue timeout": QUEUED,
    "timeout while waiting for command semaphore": QUEUED,
}


def of_completion(found: Completion) -> tuple[str, str]:
    meaning, check = STATUSES.get(found.status, ("It is not known.", BUG))
    key = (found.status, found.vendor_syndrome)
    detail = DETAILS.get((*key, found.hardware_syndrome)) or DETAILS.get(key)
    return (detail[0], detail[1] or check) if detail else (meaning, check)


def of_refusal(found: Refusal) -> tuple[str, str]:
    if found.command_status is not None:
        _, meaning, check = COMMAND_STATUSES.get(found.command_status, UNKNOWN_STATUS)
    elif found.syndrome is not None:
        meaning = "Firmware refused a command that the program wrote itself."
        check = "the versions of the firmware and the program."
    else:
        fitting = (both for words, both in OUR_REFUSALS.items() if words in (found.message or ""))
        meaning, check = next(fitting)
    detail = COMMAND_DETAILS.get((found.command, found.command_status))
    return detail or (COMMAND_SYNDROMES.get(found.syndrome or 0, meaning), check)


def of(found: Error) -> tuple[str, str]:
    """The likely cause, and what to check."""
    if isinstance(found, Completion):
        return of_completion(found)
    if isinstance(found, Refusal):
        return of_refusal(found)
    return TIMEOUTS.get(found.message, SILENT)


def command_status(found: Refusal) -> str | None:
    if found.command_status is None:
        return None
    return COMMAND_STATUSES.get(found.command_status, UNKNOWN_STATUS)[0]
