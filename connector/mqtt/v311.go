package mqtt

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"

	"github.com/eclipse/paho.golang/packets"
	old "github.com/eclipse/paho.mqtt.golang/packets"
)

// v311Window is how many messages a sink has under way to a broker that cannot state its limit. It is that of AWS IoT.
const v311Window = 100

// A v311Conn is a connection to a broker of MQTT 3.1.1 that reads and writes packets of MQTT 5.
// The later version only adds to the earlier, so one source and one sink serve both.
type v311Conn struct {
	net.Conn
	reader  *bufio.Reader
	in, out bytes.Buffer // of MQTT 5: what is yet to be read, and the start of a packet that is being written
}

func newV311Conn(conn net.Conn) *v311Conn {
	return &v311Conn{Conn: conn, reader: bufio.NewReaderSize(conn, readBuffer)}
}

func (c *v311Conn) Read(p []byte) (int, error) {
	if c.in.Len() == 0 {
		c.in = bytes.Buffer{} // which may have grown large
		packet, err := old.ReadPacket(c.reader)
		if err != nil {
			return 0, err
		}
		upgraded, err := upgrade(packet)
		if err != nil {
			return 0, err
		}
		if _, err := upgraded.WriteTo(&c.in); err != nil {
			return 0, err
		}
	}
	return c.in.Read(p)
}

func (c *v311Conn) Write(p []byte) (int, error) {
	var whole bytes.Buffer
	c.out.Write(p)
	for size := packetSize(c.out.Bytes()); 0 < size && size <= c.out.Len(); size = packetSize(c.out.Bytes()) {
		packet, err := packets.ReadPacket(&c.out)
		if err == nil {
			err = downgrade(packet).Write(&whole)
		}
		if err != nil {
			return 0, err
		}
	}
	_, err := whole.WriteTo(c.Conn)
	return len(p), err
}

// refusals has the reason code for each return code of a CONNACK.
var refusals = map[byte]byte{
	old.Accepted:                        packets.ConnackSuccess,
	old.ErrRefusedBadProtocolVersion:    packets.ConnackUnsupportedProtocolVersion,
	old.ErrRefusedIDRejected:            packets.ConnackInvalidClientID,
	old.ErrRefusedServerUnavailable:     packets.ConnackServerUnavailable,
	old.ErrRefusedBadUsernameOrPassword: packets.ConnackBadUsernameOrPassword,
	old.ErrRefusedNotAuthorised:         packets.ConnackNotAuthorized,
}

// upgrade translates what a broker sends.
func upgrade(packet old.ControlPacket) (io.WriterTo, error) {
	none := &packets.Properties{}
	switch p := packet.(type) {
	case *old.ConnackPacket:
		if code, known := refusals[p.ReturnCode]; known {
			can := &packets.Properties{SubIDAvailable: new(byte(0)), ReceiveMaximum: new(uint16(v311Window))}
			return &packets.Connack{SessionPresent: p.SessionPresent, ReasonCode: code, Properties: can}, nil
		}
	case *old.PublishPacket:
		return &packets.Publish{Topic: p.TopicName, Payload: p.Payload, PacketID: p.MessageID, QoS: p.Qos, Retain: p.Retain, Properties: none}, nil
	case *old.PubackPacket:
		return &packets.Puback{PacketID: p.MessageID, Properties: none}, nil
	case *old.SubackPacket:
		return &packets.Suback{PacketID: p.MessageID, Reasons: p.ReturnCodes, Properties: none}, nil
	case *old.UnsubackPacket:
		return &packets.Unsuback{PacketID: p.MessageID, Reasons: []byte{packets.UnsubackSuccess}, Properties: none}, nil
	case *old.PingrespPacket:
		return &packets.Pingresp{}, nil
	}
	return nil, fmt.Errorf("it sends an unexpected %T", packet)
}

// downgrade translates what a client sends, and drops the properties.
func downgrade(packet *packets.ControlPacket) old.ControlPacket {
	header := old.FixedHeader{MessageType: packet.Type}
	switch p := packet.Content.(type) {
	case *packets.Connect: // a session that is not clean never expires
		return &old.ConnectPacket{
			FixedHeader: header, ProtocolName: "MQTT", ProtocolVersion: 4, CleanSession: p.CleanStart, Keepalive: p.KeepAlive, ClientIdentifier: p.ClientID,
			UsernameFlag: p.UsernameFlag || p.PasswordFlag, Username: p.Username, PasswordFlag: p.PasswordFlag, Password: p.Password,
		}
	case *packets.Publish:
		header.Qos, header.Retain = p.QoS, p.Retain
		return &old.PublishPacket{FixedHeader: header, TopicName: p.Topic, MessageID: p.PacketID, Payload: p.Payload}
	case *packets.Puback:
		return &old.PubackPacket{FixedHeader: header, MessageID: p.PacketID}
	case *packets.Subscribe:
		header.Qos = 1
		request := &old.SubscribePacket{FixedHeader: header, MessageID: p.PacketID}
		for _, s := range p.Subscriptions {
			request.Topics, request.Qoss = append(request.Topics, s.Topic), append(request.Qoss, s.QoS)
		}
		return request
	case *packets.Unsubscribe:
		header.Qos = 1
		return &old.UnsubscribePacket{FixedHeader: header, MessageID: p.PacketID, Topics: p.Topics}
	}
	return old.NewControlPacket(packet.Type) // PINGREQ and DISCONNECT have no content
}
