package mqtt

import (
	"strings"
	"testing"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
)

func TestAnEndedSessionLeavesItsShareGroup(t *testing.T) {
	server := start(t)
	gone, stays := at(server, "$share/g/n"), at(server, "$share/g/n")
	stays.Operator += "2"
	ct.Must(t, subscribe(t, gone, nil).Close())
	ct.End(t, NewSource, gone)
	source := subscribe(t, stays, nil)
	publish(t, at(server, "n"), ct.Numbers(0, 10)...)
	source.Expect(ct.Numbers(0, 10)...)
}

func TestALostSessionIsNoticed(t *testing.T) {
	server := start(t, "persistence false")
	env := at(server, "n")
	source := subscribe(t, env, nil)
	server.Kill()
	ct.Must(t, server.Start(ct.Context(t)))
	source.Await("notice: the broker has lost the session of wlsp2p.test.end")
	source.Await("ok:")
	publish(t, env, "1")
	source.Expect("1")
	checkpoint := source.Commit()
	ct.Must(t, source.Close())

	ct.End(t, NewSource, env)
	source = ct.Open(t, NewSource, env, []byte(`{"version":1,"topics":["n"]}`)) // which names no session
	source.Await("has lost the session")
	ct.Must(t, source.Close())

	env.Spec.ClientID = "another"
	if report := ct.Open(t, NewSource, env, checkpoint).Await(":"); !strings.HasPrefix(report, "ok: ") {
		t.Errorf("a new client id gives %q", report)
	}
}

func TestALowerQoSIsNoticed(t *testing.T) {
	env := at(start(t, "max_qos 0"), "n")
	ct.Open(t, NewSource, env, nil).Await("notice: the broker grants only QoS 0 for n")
	sink, err := NewSink(env)
	ct.Must(t, err)
	defer sink.Close()
	if err := sink.Connect(ct.Context(t)); err == nil || !strings.Contains(err.Error(), "`qos: 0`") {
		t.Errorf("a sink connects with %v", err)
	}
}

func TestStartingOverBringsRetainedMessagesAndLosesNone(t *testing.T) {
	server := start(t, "log_type all")
	retained := at(server, "a/kept")
	retained.Spec.Retain = true
	publish(t, retained, "0")
	source := subscribe(t, at(server, "a/+", "b"), nil)
	source.Expect("0")
	source.Commit()
	ct.Must(t, source.Close())
	awaitLog(t, server, "Received PUBACK", 1)

	publish(t, at(server, "b"), "1")
	publish(t, at(server, "a/meanwhile"), "2")
	source = ct.Open(t, NewSource, at(server, "a/+"), nil)
	source.Expect("2", "0")
	source.Await("notice: it passes over messages, such as one on b")
}

func TestARunLeavesTheDeployedSessionAlone(t *testing.T) {
	server := start(t)
	deployed, run := at(server, "n"), at(server, "n")
	run.Scratch = true
	ct.Must(t, subscribe(t, deployed, nil).Close())
	source := subscribe(t, run, nil)
	publish(t, deployed, "1")
	source.Expect("1")
	source.Commit()
	ct.Must(t, source.Close())
	ct.End(t, NewSource, run)
	subscribe(t, deployed, nil).Expect("1")
}
