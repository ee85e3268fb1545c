package listen

import "testing"

func TestOnlyLoopbackUnlessPublic(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:0": true, "[::1]:0": true, "8099": true,
		":0": false, "": false, "0.0.0.0:0": false, "[::]:0": false,
	} {
		if _, err := (Options{}).Resolve(address); (err == nil) != loopback {
			t.Errorf("%q: got %v", address, err)
		}
		if _, err := (Options{Public: true}).Resolve(address); err != nil {
			t.Errorf("%q, if public: got %v", address, err)
		}
	}
}
