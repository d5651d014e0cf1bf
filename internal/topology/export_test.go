package topology

// Builtin is set by the external test package, which alone may import the connectors.
var Builtin Registry
