# yaml-language-server: $schema=../../docs/topology.schema.json
name: plant
operators:
  heater:
    source:
      type: modbus
      url: ${MODBUS_URL}
      read:
        temperature: { register: 30001, type: int16, scale: 0.1 }
        setpoint: { register: 40010, scale: 0.1 }
  tank:
    source:
      type: opcua
      url: ${OPCUA_URL}
      nodes: { level: "nsu=urn:plant;s=Level", running: "nsu=urn:plant;s=Running" }

  state:
    query: |
      STREAM h.temperature, h.setpoint, t.level, CASE WHEN t.running AND t.level > 0.5 THEN 65 ELSE 20 END AS wanted
      FROM heater h JOIN tank t ON TRUE
  show: { from: state, sink: { type: stdout } }

  correction:
    query: STREAM wanted FROM state WHERE wanted <> setpoint
  control:
    from: correction
    sink:
      type: modbus
      url: ${MODBUS_URL}
      write: { wanted: { register: 40010, scale: 0.1, min: 5, max: 90 } }
