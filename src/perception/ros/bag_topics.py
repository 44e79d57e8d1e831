"""Where the bag player publishes. All are under the node's namespace, so a recording never reaches the real /tf."""

from perception.graphs.nodes import BAG_TOPIC

COLOR_TOPIC, DEPTH_TOPIC = BAG_TOPIC, "bag/depth/image"
STATIC_TOPIC, MOVING_TOPIC = "bag/tf_static", "bag/tf"
