package pgwire

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/session"
)

// What a connection's first message has in place of a protocol version.
const (
	cancelCode = 80877102
	tlsCode    = 80877103
	gssCode    = 80877104
)

// maxLoginBytes is the largest message from a client that has not logged in.
const maxLoginBytes = 10_000

// login returns once the connection has a session. A cancel request ends in io.EOF.
func (c *conn) login() error {
	if err := c.socket.SetDeadline(time.Now().Add(c.host.ClientTimeout)); err != nil {
		return err
	}
	packet, secure, err := c.negotiate()
	if err != nil {
		return err
	}
	version := be.Uint32(packet)
	switch {
	case version == cancelCode && len(packet) > 8:
		c.server.cancel(be.Uint32(packet[4:]), packet[8:])
		return io.EOF
	case version>>16 != 3:
		return refuse(notSupported, "only version 3 of PostgreSQL's protocol is served here")
	case c.server.tls != nil && !secure:
		return refuse(invalidLogin, "this server requires TLS; connect with sslmode=require")
	}
	var startup pgproto3.StartupMessage
	if be.PutUint32(packet, pgproto3.ProtocolVersion30); startup.Decode(packet) != nil {
		return refuse(protocolViolation, "the startup message is malformed")
	}
	extensions := slices.DeleteFunc(slices.Sorted(maps.Keys(startup.Parameters)), func(name string) bool { return !strings.HasPrefix(name, "_pq_.") })
	if version > pgproto3.ProtocolVersion32 || len(extensions) > 0 {
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: min(version, pgproto3.ProtocolVersion32), UnrecognizedOptions: extensions})
	}
	c.user = startup.Parameters["user"]
	user, err := c.authenticate()
	if err != nil {
		return err
	}
	c.session = session.Remote("postgresql", user)
	c.out.send(&pgproto3.AuthenticationOk{})
	if err := c.startSettings(startup.Parameters); err != nil {
		return err
	}
	key := make([]byte, 4, 32)
	if version >= pgproto3.ProtocolVersion32 {
		key = key[:cap(key)]
	}
	rand.Read(key)
	c.mu.Lock()
	c.key = key
	c.mu.Unlock()
	c.out.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: key})
	return c.socket.SetDeadline(time.Time{})
}

// negotiate settles encryption, and returns the first message that is about something else.
// It reads nothing ahead, so no plain bytes can pass for part of the encrypted stream.
func (c *conn) negotiate() (packet []byte, secure bool, err error) {
	for range 3 {
		var length [4]byte
		if _, err := io.ReadFull(c.out.conn, length[:]); err != nil {
			return nil, false, err
		}
		size := be.Uint32(length[:])
		if size < 8 || size > maxLoginBytes {
			return nil, false, refuse(protocolViolation, "this port speaks PostgreSQL's protocol, and that is no startup message")
		}
		packet = make([]byte, size-4)
		if _, err := io.ReadFull(c.out.conn, packet); err != nil {
			return nil, false, err
		}
		switch code := be.Uint32(packet); {
		case code == tlsCode && c.server.tls != nil && !secure:
			_, err = c.socket.Write([]byte{'S'})
			c.out.conn, secure = tls.Server(c.socket, c.server.tls), true
		case code == tlsCode || code == gssCode:
			_, err = c.out.conn.Write([]byte{'N'})
		default:
			c.in.attach(c.out.conn)
			return packet, secure, nil
		}
		if err != nil {
			return nil, false, err
		}
	}
	return nil, false, refuse(protocolViolation, "encryption was asked for too many times")
}

// authenticate runs SCRAM-SHA-256, which goes the same way for a user who does not exist.
func (c *conn) authenticate() (*auth.User, error) {
	const mechanism, iterations = "SCRAM-SHA-256", 4096
	if !c.host.Users.Enabled() {
		return nil, nil
	}
	user, password := c.host.Users.Secret(c.user)
	denied := refuse(invalidPassword, "%v", auth.ErrCredentials)
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) {
		client, err := scram.SHA256.NewClient("", password, "")
		if err != nil { // Clients too use a password as it is if it cannot be normalized.
			client, err = scram.SHA256.NewClientUnprepped("", password, "")
		}
		if err != nil {
			return scram.StoredCredentials{}, err
		}
		salt := hmac.New(sha256.New, []byte(c.server.saltKey))
		salt.Write([]byte(c.user))
		return client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: string(salt.Sum(nil)[:16]), Iters: iterations})
	})
	if err != nil {
		return nil, err
	}
	conversation := verifier.NewConversation()
	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{mechanism}}, &first); err != nil {
		return nil, err
	}
	challenge, err := conversation.Step(string(first.Data))
	if err != nil || first.AuthMechanism != mechanism {
		return nil, denied
	}
	var proof pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &proof); err != nil {
		return nil, err
	}
	signature, err := conversation.Step(string(proof.Data))
	if err != nil || !conversation.Valid() || user == nil {
		c.host.LoginFailed(c.socket.RemoteAddr())
		return nil, denied
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return user, nil
}

func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	if c.out.send(question); c.out.flush() != nil {
		return c.out.err
	}
	kind, size, err := c.in.header()
	if err != nil {
		return err
	}
	if kind != 'p' || size > maxLoginBytes {
		return refuse(protocolViolation, "a password was expected")
	}
	body, err := c.in.body(size)
	if err != nil {
		return err
	}
	return decode(answer, body)
}
