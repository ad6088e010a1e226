package rocketmqtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Mode says where the proxy runs.
type Mode string

// The proxy's modes.
const (
	// Local puts the proxy inside the one broker.
	Local Mode = "local"
	// Cluster gives the proxy a process of its own.
	Cluster Mode = "cluster"
)

// maxBrokers is how many brokers fit in a server's range of ports.
const maxBrokers = 3

// User is an access key and its secret.
type User struct {
	AccessKey, SecretKey string
}

// Options describe a server. The zero value is 5.5.1 in local mode.
type Options struct {
	// Version is a release on Maven Central. Default: 5.5.1.
	Version string
	// Mode defaults to Local.
	Mode Mode
	// Brokers may be 2 or 3 in cluster mode. Default: 1.
	Brokers int
	// User turns access control on, and is the super user.
	User *User
	// TLS gives the proxy a certificate for 127.0.0.1 and localhost, signed by
	// [Server.CA]. In cluster mode the proxy then refuses plaintext.
	TLS bool
	// BrokerConf holds more lines for broker.conf.
	BrokerConf []string
}

// FromEnv reads the options from RMQ_VERSION, RMQ_MODE and RMQ_BROKERS.
func FromEnv() (Options, error) {
	brokers, err := strconv.Atoi(cmp.Or(os.Getenv("RMQ_BROKERS"), "1"))
	if err != nil {
		return Options{}, fmt.Errorf("RMQ_BROKERS: %w", err)
	}
	options := Options{Version: os.Getenv("RMQ_VERSION"), Mode: Mode(os.Getenv("RMQ_MODE")), Brokers: brokers}
	return options.withDefaults(), nil
}

// IsDefault tells whether this is the default version in local mode. A test
// that starts a server of its own uses it to run in just one flavour.
func (o Options) IsDefault() bool {
	o, defaults := o.withDefaults(), Options{}.withDefaults()
	return o.Version == defaults.Version && o.Mode == defaults.Mode
}

// HasPriority tells whether this version has PRIORITY topics.
func (o Options) HasPriority() bool {
	var major, minor int
	_, _ = fmt.Sscanf(o.withDefaults().Version, "%d.%d", &major, &minor) // No server starts with a version of another form.
	return major > 5 || major == 5 && minor >= 4
}

func (o Options) withDefaults() Options {
	o.Version = cmp.Or(o.Version, "5.5.1")
	o.Mode = cmp.Or(o.Mode, Local)
	o.Brokers = cmp.Or(o.Brokers, 1)
	return o
}

func (o Options) validate() error {
	switch {
	case o.Mode != Local && o.Mode != Cluster:
		return fmt.Errorf("the mode is %q; want local or cluster", o.Mode)
	case o.Brokers < 1 || o.Brokers > maxBrokers:
		return fmt.Errorf("%d brokers; want 1 to %d", o.Brokers, maxBrokers)
	case o.Brokers > 1 && o.Mode == Local:
		return errors.New("several brokers need cluster mode")
	}
	return nil
}

// environment sets every variable of the script, so that none is inherited.
func (o Options) environment(dir string, port int, certificate Certificate) []string {
	user, tlsMode, proxyJSON := "", "permissive", ""
	if o.User != nil {
		user = o.User.AccessKey + ":" + o.User.SecretKey
	}
	if o.TLS {
		proxyJSON = fmt.Sprintf(`"tlsTestModeEnable": false, "tlsCertPath": %q, "tlsKeyPath": %q,`, certificate.Cert, certificate.Key)
		// The setting covers the whole JVM, so in local mode it would shut the broker's own port.
		if o.Mode == Cluster {
			tlsMode = "enforcing"
		}
	}
	// Versions differ in when they create a group by themselves. Production servers never do.
	brokerConf := append([]string{"autoCreateSubscriptionGroup=false"}, o.BrokerConf...)
	return append(os.Environ(),
		"RMQ_VERSION="+o.Version,
		"RMQ_MODE="+string(o.Mode),
		"RMQ_BROKERS="+strconv.Itoa(o.Brokers),
		"RMQ_PORT="+strconv.Itoa(port),
		"RMQ_DIR="+dir,
		"RMQ_USER="+user,
		"RMQ_TLS="+tlsMode,
		"RMQ_PROXY_JSON="+proxyJSON,
		"RMQ_BROKER_CONF="+strings.Join(brokerConf, "\n"),
	)
}
