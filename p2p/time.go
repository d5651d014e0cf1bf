package p2p

import "time"

// ClockLag returns how far this machine's clock is behind the mesh's, if it is before the daemon's last
// start, as on a board that has booted without a clock battery. Otherwise it returns 0.
func (m *Mesh) ClockLag() time.Duration { return m.net.Clock.Lag() }

// ClockSkews returns how far the clocks of this daemon and of those that it is linked to are ahead of
// the mesh's, by peer id. It leaves out those that are within 30 s.
func (m *Mesh) ClockSkews() map[string]time.Duration {
	skews := map[string]time.Duration{}
	for id, skew := range m.net.Clock.Skews(m.net.Host.ID()) {
		skews[id.String()] = skew
	}
	return skews
}
