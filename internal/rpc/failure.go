package rpc

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/rpc/wire"
)

// These end a try without failing the query.
var (
	ErrBusy     = errors.New("a server has no memory to spare")
	ErrNoStream = errors.New("a server does not take SubmitWithStream")
)

// passedOn is a failure that says where it happened, and so travels unchanged.
type passedOn struct {
	message string
	lost    string // The ID of a peer that cannot be reached.
}

func (p *passedOn) Error() string { return p.message }

// Lost returns the error for a peer that cannot be reached.
func Lost(peer Peer, why error) error {
	message := fmt.Sprintf("lost contact with %s at %s: %s", peer.ID, peer.Address, status.Convert(why).Message())
	return fault.New(fault.Unavailable, "%w", &passedOn{message, peer.ID})
}

// LostPeer returns the ID of the peer whose loss err is about, if it is about one.
func LostPeer(err error) (id string, ok bool) {
	if p, ok := errors.AsType[*passedOn](err); ok && p.lost != "" {
		return p.lost, true
	}
	return "", false
}

// failureOf describes an error that self met. It names self, unless the statement alone is to blame.
func failureOf(err error, self Peer) *wire.Failure {
	if err == nil {
		return nil
	}
	f := &wire.Failure{Code: int32(fault.CodeOf(err)), Position: int64(fault.PosOf(err)), Message: []byte(err.Error())}
	if p, ok := errors.AsType[*passedOn](err); ok {
		f.LostPeer = p.lost
	} else if code := fault.CodeOf(err); code != fault.Runtime && f.Position == fault.NoPos {
		f.Message = fmt.Appendf(nil, "on %s: %s", self.ID, f.Message)
	}
	return f
}

func errorOf(f *wire.Failure) error {
	if f == nil {
		return nil
	}
	return fault.At(int(f.Position), fault.Code(f.Code), "%w", &passedOn{string(f.Message), f.LostPeer})
}
