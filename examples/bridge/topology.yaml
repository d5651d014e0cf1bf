# yaml-language-server: $schema=../../docs/topology.schema.json
name: bridge
operators:
  near:
    source: {type: mqtt, url: "${NEAR_URL}", topic: "site/#", format: binary}
  far:
    from: near
    sink:
      type: mqtt
      url: ${FAR_URL}
      format: binary
      topic_from: META('topic')
      retain_from: META('retained')
      properties_from: META('properties')
    buffer: {max: 1GB} # for while the far broker is out of reach
