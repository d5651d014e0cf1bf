package jsruntime

import "github.com/wlsp2p/wlsp2p/jsruntime/internal/bundle"

// Executable returns what of a bundle is run. That stays the same when a script only moves to other lines.
func Executable(code []byte) []byte { return bundle.Code(code) }

// SourceState returns the ctx.state in the checkpoint of a ScriptSource, as JSON, or nil if it has none.
func SourceState(checkpoint []byte) []byte {
	if len(checkpoint) < 2 || checkpoint[0] != checkpointVersion {
		return nil
	}
	return checkpoint[2:]
}
