package wire

func (*Batch) class() Class  { return ClassData }
func (*Sample) class() Class { return ClassData }

func (*Delivery) class() Class { return ClassData }

// A probe asks about the batches before it, so it must not overtake them.
func (*Probe) class() Class { return ClassData }

func (*Commit) class() Class       { return ClassLedger }
func (*Grant) class() Class        { return ClassLedger }
func (*Page) class() Class         { return ClassLedger }
func (*Code) class() Class         { return ClassLedger }
func (*RaftMessage) class() Class  { return ClassLedger }
func (*SnapshotPage) class() Class { return ClassLedger }
