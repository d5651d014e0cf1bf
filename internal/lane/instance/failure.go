package instance

import "strings"

// maxFailedRecord bounds the record that a failure names, in bytes. The ledger's head keeps it.
const maxFailedRecord = 64 << 10

// failOn is fail for a failure that a record has caused. A tab does not name the record, since a daemon takes its work over.
func (i *Instance) failOn(data []byte, reason string) {
	if i.failure == "" && !i.Tab {
		i.failedRecord = strings.ToValidUTF8(string(data[:min(len(data), maxFailedRecord)]), "")
		if len(data) > maxFailedRecord {
			i.failedRecord += "…"
		}
	}
	i.fail(reason)
}
