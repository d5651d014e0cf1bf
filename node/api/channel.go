package api

import "encoding/json"

// A Selection is a part of an operator's output.
type Selection struct {
	Port   string   `json:"port,omitempty"`
	Filter []string `json:"filter"` // conditions that all hold
	Fields []string `json:"fields"` // none is every one
}

// A Channel is a selection that a topology keeps for others.
type Channel struct {
	ID   uint64 `json:"id"`
	Peer string `json:"peer"` // that sends it
	Selection
	Records     uint64       `json:"records"` // sent, counted once however many read them
	Subscribers []Subscriber `json:"subscribers"`
}

// A Subscriber is a topology that reads a channel.
type Subscriber struct {
	Topology string `json:"topology"`
	Peer     string `json:"peer"`
	How      string `json:"how"` // it came by the channel: created, reused, built on or widened
}

// A Subscription is a subscriber's own account of its channel.
type Subscription struct {
	Channel uint64 `json:"channel"`
	Selection
	How  string `json:"how"`
	Gaps uint64 `json:"gaps"`
}

// Results are what a live query has to say next: one of these.
type Results struct {
	Subscribed bool              `json:"subscribed,omitempty"` // the first, once no new record will be missed
	Records    []json.RawMessage `json:"records,omitempty"`
	Warning    string            `json:"warning,omitempty"`
}
