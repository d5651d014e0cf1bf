// Package liveness decides which daemons of a mesh are alive, and which of them a daemon must
// watch. It is a step function, with no network and no clock.
//
// Each daemon has a few neighbours, and hears from them by heartbeats. One that misses another
// marks that daemon's wire.Presence as doubted, and every daemon passes on each Presence that is
// new to it. So a doubt is an indirect probe by all ways at once: if any of them leads to the
// daemon, that answers with a higher serial. This is SWIM's suspicion, over standing links.
//
// No verdict travels. Each daemon gives a doubt its own time to be answered, so one that was cut
// off cannot bring a death back with it, and one that is slow misleads only itself.
//
// Time counts only while the daemon runs. One whose timers ring late grows more patient with all
// others, and they with it, as in Lifeguard.
package liveness
