// Package filter says which peers may run a stage, and why the others may not.
//
// It holds the deployment constraints of Web Liquid Streams (§4.1), in their order of importance.
// [Unfit] checks hardware and the allow and deny lists, which are never broken. [StandingOf] checks
// battery and CPU, which give way when no other peer can run the stage.
//
// This is the filtering half of that paper's Algorithm 1, applied to each operator by itself. As
// printed, it drops a peer that fails any operator, so no topology could use both servers and browsers.
package filter
