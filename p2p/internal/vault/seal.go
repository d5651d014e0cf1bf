package vault

// Sealing is age's, to the Ed25519 key that a peer's id spells. So no daemon needs
// a second key, and a holder needs nothing of a daemon but its id.

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/crypto/ssh"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func seal(to string, secrets []*wire.Secret) ([]byte, error) {
	recipient, err := recipientOf(to)
	if err != nil {
		return nil, err
	}
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, recipient)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(wire.Encode(&wire.Secrets{Secrets: secrets}))
	err = errors.Join(err, w.Close())
	return sealed.Bytes(), err
}

func recipientOf(peerID string) (age.Recipient, error) {
	id, err := peer.Decode(peerID)
	if err != nil {
		return nil, err
	}
	key, err := id.ExtractPublicKey()
	if err != nil {
		return nil, err
	}
	raw, err := key.Raw()
	if err != nil {
		return nil, err
	}
	public, err := ssh.NewPublicKey(ed25519.PublicKey(raw))
	if err != nil {
		return nil, err
	}
	return agessh.NewEd25519Recipient(public)
}

func unseal(private ed25519.PrivateKey, sealed []byte) ([]*wire.Secret, error) {
	identity, err := agessh.NewEd25519Identity(private)
	if err != nil {
		return nil, err
	}
	r, err := age.Decrypt(bytes.NewReader(sealed), identity)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	var secrets wire.Secrets
	err = proto.Unmarshal(data, &secrets)
	return secrets.Secrets, err
}
