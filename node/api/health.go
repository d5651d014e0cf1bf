package api

import "time"

// The states of a connector's or a lookup's health, from best to worst.
const (
	HealthOK         = "ok"
	HealthConnecting = "connecting"
	HealthRetrying   = "retrying"
	HealthFailed     = "failed"
)

// Health says whether a connector or a lookup reaches what it is for. It is empty for other operators.
type Health struct {
	State         string    `json:"health,omitempty"`
	Detail        string    `json:"detail,omitempty"`     // such as the address that it listens on
	LastError     string    `json:"last_error,omitempty"` // which stays after it has recovered
	LastErrorTime time.Time `json:"last_error_time,omitzero"`
}

// Buffer is what an operator's `buffer:` holds.
type Buffer struct {
	Records uint64 `json:"records"`
	Bytes   int64  `json:"bytes"`
	Max     int64  `json:"max"` // bytes
	Dropped uint64 `json:"dropped"`
	Full    bool   `json:"full"` // it holds its inputs back
}
