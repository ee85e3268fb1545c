package rpc

import (
	"context"
	"encoding/json"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Operators' small requests go between nodes as JSON, so that they need no message of their own.
const callMethod = "/spillway.Control/Call"

type call struct {
	Name    string          `json:"name"`
	Request json.RawMessage `json:"request"`
}

func (e *Endpoint) registerCalls() {
	e.server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "spillway.Control",
		Methods: []grpc.MethodDesc{{MethodName: "Call", Handler: func(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			var (
				message wrapperspb.BytesValue
				c       call
			)
			if err := receive(&message); err != nil {
				return nil, err
			} else if err := json.Unmarshal(message.GetValue(), &c); err != nil {
				return nil, err
			}
			answer, ok := e.answers.Load(c.Name)
			if !ok {
				return nil, status.Errorf(codes.Unimplemented, "it does not answer %.100q", c.Name)
			}
			reply, err := answer.(func([]byte) ([]byte, error))(c.Request)
			return wrapperspb.Bytes(reply), err
		}}},
	}, nil)
}

// Answer makes an endpoint answer the calls of that name.
func Answer[Request, Reply any](e *Endpoint, name string, answer func(Request) Reply) {
	e.answers.Store(name, func(text []byte) ([]byte, error) {
		var request Request
		if err := json.Unmarshal(text, &request); err != nil {
			return nil, err
		}
		return json.Marshal(answer(request))
	})
}

// Call returns the answer of the process at an address.
func Call[Reply any](ctx context.Context, e *Endpoint, address, name string, request any) (reply Reply, _ error) {
	connection, err := e.connect(address)
	if err != nil {
		return reply, err
	}
	text, err := json.Marshal(map[string]any{"name": name, "request": request})
	if err != nil {
		return reply, err
	}
	var message wrapperspb.BytesValue
	if err := connection.Invoke(ctx, callMethod, wrapperspb.Bytes(text), &message); err != nil {
		return reply, err
	}
	err = json.Unmarshal(message.GetValue(), &reply)
	return reply, err
}
