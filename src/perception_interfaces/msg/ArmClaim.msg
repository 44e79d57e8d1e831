# Every node that can move an arm sends this ten times a second, beside the arm's trajectory action.
uint8 IDLE=0
uint8 ASKING=1
uint8 HOLDING=2

# Unique to the process.
string sender
string node
uint8 state
# Why the arm may not move until it is reset; empty when it may. The highest epoch is the latest.
string latch_reason
uint64 latch_epoch
