// Package vault holds a daemon's secrets, and passes them on to the daemons that may
// have them.
//
// A secret is one of the mesh's, which has a name, or all that was written out in one
// operator of one deploy. An admin signs its terms, which say who may hold it, and its
// value. Each holder sends every live daemon that the terms admit an envelope, which only
// that daemon's key opens, until it is stored there. So a secret reaches a new daemon
// while any holder is alive, and no holder can alter it or widen its terms.
//
// Of two versions the later wins. The terms of the mesh's secrets go to all daemons,
// so that a former holder learns to drop the value. An operator's secret is dropped
// once its topology's listing no longer names its deploy.
//
// A vault decides all this, with the time passed in. A Service gives it a disk, a
// clock and mail.
package vault
