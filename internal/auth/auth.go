// Package auth knows who may connect, what each may do to which tables, and
// which files SQL from the network may name.
//
// Users come from Pinot's basic-auth settings. A setting that is not understood
// is an error, so that a slip never leaves a server open. A nil *Users asks for
// no password, and a nil *User may do anything. Everything here is immutable.
package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
)

// Action is one of Pinot's permissions.
type Action string

// The actions.
const (
	Read   Action = "READ"
	Create Action = "CREATE"
	Update Action = "UPDATE"
	Delete Action = "DELETE"

	DeleteStatistics Action = "DELETE_STATISTICS" // It concerns no table that exists.
)

var (
	tableActions = []Action{Read, Create, Update, Delete}
	allActions   = append(slices.Clip(tableActions), DeleteStatistics)
)

// User is someone whose password has been checked.
type User struct {
	name, password string
	actions        []Action
	tables         []string // Nil is all of them.
	excluded       []string
}

// Name returns the user's name, which is empty where there are no users.
func (u *User) Name() string {
	if u == nil {
		return ""
	}
	return u.name
}

// Sees reports whether a table of that name is among the user's, whether or not there is one.
func (u *User) Sees(table string) bool {
	table = strings.ToLower(table)
	raw := strings.TrimSuffix(strings.TrimSuffix(table, "_realtime"), "_offline") // To exclude a table is to exclude its sides.
	return u == nil || (u.tables == nil || slices.Contains(u.tables, table)) && !slices.Contains(u.excluded, table) && !slices.Contains(u.excluded, raw)
}

// Unrestricted reports whether the user may do anything to any table.
func (u *User) Unrestricted() bool {
	return u == nil || u.tables == nil && u.excluded == nil && !slices.ContainsFunc(tableActions, u.lacks)
}

func (u *User) lacks(action Action) bool { return u != nil && !slices.Contains(u.actions, action) }

// Check refuses an action that the user may not take on a table or, if table is empty, on any.
func (u *User) Check(action Action, table string) error {
	switch {
	case u.lacks(action):
		return fault.New(fault.Denied, "permission denied: user %q lacks the %s permission", u.name, action)
	case table != "" && !u.Sees(table):
		return fault.New(fault.Denied, "permission denied: user %q may not use table %.200q", u.name, table)
	}
	return nil
}

// CheckAs is Check for a table that was asked for by another of its names. A refusal does not tell that it exists.
func (u *User) CheckAs(action Action, table, given string) error {
	if err := u.Check(action, table); err != nil {
		return cmp.Or(u.Check(action, given), err)
	}
	return nil
}

// Users is those who may connect.
type Users struct{ byName map[string]*User }

// Enabled reports whether clients need a password.
func (us *Users) Enabled() bool { return us != nil }

// ErrCredentials does not tell an unknown user from a wrong password.
var ErrCredentials = fault.New(fault.Unauthenticated, "the user name or the password is missing or wrong")

// Authenticate checks a password, in a time that says nothing of it or of whether the user exists.
func (us *Users) Authenticate(name, password string) (*User, error) {
	if us == nil {
		return nil, nil
	}
	user, secret := us.Secret(name)
	given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 || user == nil {
		return nil, ErrCredentials
	}
	return user, nil
}

// FromHeader authenticates the value of an Authorization header of the Basic kind.
func (us *Users) FromHeader(header string) (*User, error) {
	if us == nil {
		return nil, nil
	}
	scheme, token, _ := strings.Cut(header, " ")
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(token, " =")) // Pinot's clients drop the padding.
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return nil, ErrCredentials
	}
	name, password, _ := strings.Cut(string(decoded), ":")
	return us.Authenticate(name, password)
}

// Secret returns a user and the password, for a protocol that has the client prove
// it without sending it. For an unknown name the user is nil, and the caller must refuse.
func (us *Users) Secret(name string) (user *User, password string) {
	if user = us.byName[name]; user == nil {
		return nil, ""
	}
	return user, user.password
}
