# The values of every action's `code`.
string SUCCESS="SUCCESS"
# By the client, or because the node was stopped. A pour tilts back first; other motions halt.
string CANCELLED="CANCELLED"
string INVALID_GOAL="INVALID_GOAL"
# The node is not active, the controller is absent, or a second server offers this action.
string NOT_READY="NOT_READY"
# Another skill has the arm, in this node or another, or the arm is moving.
string BUSY="BUSY"
string TIMEOUT="TIMEOUT"
string INTERNAL_ERROR="INTERNAL_ERROR"
# No joint positions meet the goal; the message names the term.
string UNREACHABLE="UNREACHABLE"
# The start or goal collides, or no free path was found.
string NO_PATH="NO_PATH"
# The safety gate refused a trajectory.
string UNSAFE_MOTION="UNSAFE_MOTION"
string JOINTS_STALE="JOINTS_STALE"
# The controller refused or failed a trajectory, or the joints did not arrive.
string ARM_FAULT="ARM_FAULT"
# An emergency stop, a reflex, guiding or an earlier driver fault. It holds until the operator resets the arm.
string ARM_STOPPED="ARM_STOPPED"
string GRIP_FAILED="GRIP_FAILED"
# A guarded motion met more than its force.
string CONTACT="CONTACT"
# A guarded motion has no valid wrench.
string NO_WRENCH="NO_WRENCH"

# Frames or levels are absent or old, or a pour's picture is frozen.
string CAMERA_LOST="CAMERA_LOST"
# No cup with a clear level is in sight, its position is unknown, or it is not where the cell says.
string NO_CUP="NO_CUP"
string CUP_MOVED="CUP_MOVED"
# The source is not upright. For an opening: the fingers may hold something, or a drawer is open already.
string BAD_START_POSE="BAD_START_POSE"
# The cup held more than the target to begin with.
string ALREADY_FULLER="ALREADY_FULLER"
string LEVEL_NOT_RISING="LEVEL_NOT_RISING"
string SOURCE_EMPTY="SOURCE_EMPTY"
# The settled level is more than 0.03 from the target, or the camera sees that an opened part is not open.
string MISSED_TARGET="MISSED_TARGET"

# The cloth stayed in a state that is neither the task's present one nor its next.
string DEVIATED="DEVIATED"
# The cloth was hidden or gone for 3 s in mid-task.
string NO_CLOTH="NO_CLOTH"

# Nothing of the task's kind is in view, its outline is not found, or it does not keep still.
string NO_OBJECT="NO_OBJECT"
# No usable marker is on the object, or the fingers closed on nothing.
string NO_GRASP="NO_GRASP"
# No grasp lets the arm follow the whole opening without a collision. Nothing has moved.
string OUT_OF_REACH="OUT_OF_REACH"
# The tab or handle slipped from the fingers.
string LOST_GRIP="LOST_GRIP"
# In a demonstration nothing moved, or too little to tell the joint.
string NO_MOTION="NO_MOTION"
# A demonstration's motion gives no rule for other objects, as when its axis is on no edge.
string NO_MODEL="NO_MODEL"
