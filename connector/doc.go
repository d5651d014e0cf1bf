// Package connector is how sources and sinks are added to wlsp2p. Each built-in connector is a
// package below this one, and a Go program adds its own in the same way.
//
// A connector is a [Definition]: its type, its keys and its constructor. A program adds it to a
// [Registry], usually the one from node.Connectors, and sets that as Connectors in both node.LoadOptions
// and node.Config. Topology files can then name it. It runs only on daemons that have it, so if some
// do not, use `place.allow`.
//
// A source is a [Receiver], which hands messages to a [Queue] with [Queue.Take]. A sink is a [Sender],
// which is given each [Item] at least once. [ReceiverFunc] and [SenderFunc] make them from plain
// functions, as the example shows. Both are made from an [Env], whose [Env.Option] returns a key's value.
//
// A connector tries each thing once. The engine repeats what fails with back-off, shows it in
// `status`, and takes secrets out of the error. [Fatal] marks an error that repeating cannot mend,
// and [Rejected] the refusal of one record.
//
// Those names, with [Key] and [Health], are the Go API. The other exported names serve the engine
// and the built-in connectors, and may change.
package connector
