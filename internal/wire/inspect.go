package wire

func (*Install) class() Class    { return ClassLedger }
func (*Rehearse) class() Class   { return ClassLedger }
func (*StatePage) class() Class  { return ClassLedger }
func (*BackupPage) class() Class { return ClassLedger }
func (*Restore) class() Class    { return ClassLedger }

// PastDeploy returns the id under which admins keep the secrets of a deploy once an update has replaced it.
func PastDeploy(id string) string { return id + "/past" }

// RestoreActor names the actor that sends an incarnation the pages of its backup.
func RestoreActor(incarnation string) string { return "restore/" + incarnation }
