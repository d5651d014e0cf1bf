// Package node is the Go API of wlsp2p. With it a program runs a topology to its end,
// or is a daemon of a mesh and deploys topologies there. The wlsp2p command is built on it.
//
// Scripts run in worker processes, which are copies of the program itself. So main must
// begin with [ServeWorker]:
//
//	func main() {
//		node.ServeWorker()
//		job, err := node.Load("topology.yaml", node.LoadOptions{For: node.ForRun})
//		if err != nil {
//			log.Fatal(err)
//		}
//		if _, err := node.Run(context.Background(), job, node.RunOptions{}); err != nil {
//			log.Fatal(err)
//		}
//	}
//
// [Run] keeps nothing afterwards. [Start] starts a daemon whose topologies keep their state
// across restarts, and [Node.Deploy] gives it one. See docs/go.md and examples/embed.
package node
