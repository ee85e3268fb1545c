package flightsql

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/session"
)

// TokenLife is how long a bearer token lasts. None outlasts the process.
const TokenLife = 24 * time.Hour

var errToken = fault.New(fault.Unauthenticated, "the bearer token is wrong or has expired; log in again")

// A caller is who made a call.
type caller struct {
	user *auth.User
	stop func()
	late *time.Timer // Stops the call if its request does not arrive.
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

func (c *caller) arrived() { c.late.Stop() }

func sessionOf(ctx context.Context) *session.Session {
	return session.Remote("flight", callerOf(ctx).user)
}

// admit authenticates a call by its headers, and counts it, before any of its body is read.
func (s *Server) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	user, err := s.authenticate(append(call.Header.Get("authorization"), ""))
	if err != nil {
		if client, ok := peer.FromContext(ctx); ok {
			s.host.LoginFailed(client.Addr)
		}
		return ctx, statusOf(err)
	}
	if s.calls.Add(1) > int64(s.host.MaxCalls) {
		s.calls.Add(-1)
		return ctx, statusOf(fault.New(fault.ServerFull, "the server has %d calls in progress already (spillway.connections.max); try again", s.host.MaxCalls))
	}
	context.AfterFunc(ctx, func() { s.calls.Add(-1) })
	ctx, stop := context.WithCancel(ctx)
	c := &caller{user: user, stop: stop, late: time.AfterFunc(s.host.ClientTimeout, stop)}
	context.AfterFunc(ctx, c.arrived)
	return context.WithValue(ctx, callerKey{}, c), nil
}

func (s *Server) authenticate(headers []string) (*auth.User, error) {
	scheme, token, _ := strings.Cut(headers[0], " ")
	if !s.host.Users.Enabled() || !strings.EqualFold(scheme, "Bearer") {
		return s.host.Users.FromHeader(headers[0])
	}
	encoded, rest, _ := strings.Cut(token, ".")
	until, _, _ := strings.Cut(rest, ".")
	name, _ := base64.RawURLEncoding.DecodeString(encoded) // What is malformed fails the comparison.
	expiry, _ := strconv.ParseInt(until, 10, 64)
	user, _ := s.host.Users.Secret(string(name))
	if !hmac.Equal([]byte(token), []byte(s.token(string(name), expiry))) || user == nil || time.Now().Unix() >= expiry {
		return nil, errToken
	}
	return user, nil
}

// token signs a name and a time, so that the server need keep nothing.
func (s *Server) token(name string, expiry int64) string {
	claim := base64.RawURLEncoding.EncodeToString([]byte(name)) + "." + strconv.FormatInt(expiry, 10)
	signature := hmac.New(sha256.New, []byte(s.tokenKey))
	signature.Write([]byte(claim))
	return claim + "." + base64.RawURLEncoding.EncodeToString(signature.Sum(nil))
}

// handshake gives a token to a caller who has sent a password.
func (s *Server) handshake(stream flight.FlightService_HandshakeServer) error {
	ctx := stream.Context()
	token := "Bearer " + s.token(callerOf(ctx).user.Name(), time.Now().Add(TokenLife).Unix())
	given := append(metadata.ValueFromIncomingContext(ctx, "authorization"), "")[0]
	if strings.HasPrefix(strings.ToLower(given), "bearer ") { // A token does not renew itself.
		token = given
	}
	return stream.SendHeader(metadata.Pairs("authorization", token))
}
