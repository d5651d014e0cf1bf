package api

// A Removal says how a topology is removed.
type Removal struct {
	Now          bool // it does not wait for the records under way
	Force        bool // records and rejects go too
	KeepSessions bool // on brokers, for a topology that is restored from its backup
}
