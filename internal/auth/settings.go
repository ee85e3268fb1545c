package auth

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/config"
)

// Load returns the users of the broker and of the controller. A role that has
// none of its own takes the other's, as either can reach the tables.
func Load(s config.Serving) (broker, controller *Users, err error) {
	if broker, err = readUsers(s.BrokerAccess); err != nil {
		return nil, nil, fmt.Errorf("%s%w", config.BrokerAccessPrefix, err)
	}
	if controller, err = readUsers(s.ControllerAccess); err != nil {
		return nil, nil, fmt.Errorf("%s%w", config.ControllerAccessPrefix, err)
	}
	return cmp.Or(broker, controller), cmp.Or(controller, broker), nil
}

// unread holds the settings that nothing has taken yet.
type unread map[string]string

func (u unread) take(key string) (string, bool) {
	value, ok := u[key]
	delete(u, key)
	return value, ok
}

// readUsers reads one role's settings. Its errors begin with the key to blame.
func readUsers(settings map[string]string) (*Users, error) {
	left := unread(maps.Clone(settings))
	list, wanted := left.take("principals")
	for _, key := range []string{"class", "factory.class"} {
		switch class, ok := left.take(key); {
		case !ok:
		case class[strings.LastIndex(class, ".")+1:] == "BasicAuthAccessControlFactory":
			wanted = true
		case !strings.Contains(class, "AllowAll"):
			return nil, fmt.Errorf("%s: only BasicAuthAccessControlFactory is supported, not %q", key, class)
		}
	}
	users := &Users{byName: map[string]*User{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(config.SplitList(list)))) {
		user, err := readUser(name, left)
		if err != nil {
			return nil, fmt.Errorf("principals.%s.%w", name, err)
		}
		users.byName[name] = user
	}
	switch {
	case len(left) > 0:
		return nil, fmt.Errorf("%s is not a setting of a user that is listed in principals; each has password, tables, excludeTables and permissions", slices.Min(slices.Collect(maps.Keys(left))))
	case !wanted:
		return nil, nil
	case len(users.byName) == 0:
		return nil, errors.New("principals must name at least one user")
	}
	return users, nil
}

func readUser(name string, left unread) (*User, error) {
	prefix := "principals." + name + "."
	user := &User{name: name, actions: allActions}
	if user.password, _ = left.take(prefix + "password"); user.password == "" {
		return nil, errors.New("password must be set")
	}
	if tables, ok := left.take(prefix + "tables"); ok && tables != "*" {
		user.tables = append([]string{}, config.SplitList(strings.ToLower(tables))...)
	}
	excluded, _ := left.take(prefix + "excludeTables")
	if user.excluded = config.SplitList(strings.ToLower(excluded)); strings.Contains(excluded, "*") {
		return nil, errors.New("excludeTables must list tables by name")
	}
	if permissions, ok := left.take(prefix + "permissions"); ok && permissions != "*" {
		user.actions = nil
		for _, word := range config.SplitList(strings.ToUpper(permissions)) {
			if action := Action(word); !slices.Contains(allActions, action) {
				return nil, fmt.Errorf("permissions must list some of READ, CREATE, UPDATE, DELETE and DELETE_STATISTICS, not %q", word)
			} else if !slices.Contains(user.actions, action) {
				user.actions = append(user.actions, action)
			}
		}
	}
	return user, nil
}
