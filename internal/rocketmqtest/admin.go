package rocketmqtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// CreateTopic creates a normal topic with that many queues on every broker.
// Call it before anything asks for the topic: the proxy remembers for 20 s
// that a topic is missing.
func (s *Server) CreateTopic(name string, queues int) error {
	return s.createTopic(name, queues, "NORMAL")
}

// CreateDelayTopic is [Server.CreateTopic] for the broker's own timed messages.
func (s *Server) CreateDelayTopic(name string, queues int) error {
	return s.createTopic(name, queues, "DELAY")
}

// CreatePriorityTopic is [Server.CreateTopic] for the broker's own priorities, of
// which each queue is one. It needs RocketMQ 5.4.
func (s *Server) CreatePriorityTopic(name string, levels int) error {
	return s.createTopic(name, levels, "PRIORITY")
}

func (s *Server) createTopic(name string, queues int, kind string) error {
	count := strconv.Itoa(queues)
	err := s.callBrokers(codeCreateTopic, fields{
		"topic": name, "defaultTopic": "TBW102", "readQueueNums": count, "writeQueueNums": count,
		"perm": "6", "topicFilterType": "SINGLE_TAG", "topicSysFlag": "0", "order": "false",
		"attributes": "+message.type=" + kind,
	}, nil)
	if err != nil {
		return err
	}
	return s.awaitRoute(name)
}

// awaitRoute waits for the brokers to tell the name server, which they do in the background.
func (s *Server) awaitRoute(topic string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		route, err := s.call(s.NameServer(), codeGetRoute, fields{"topic": topic}, nil)
		if bytes.Count(route, []byte(`"readQueueNums"`)) == s.options.Brokers {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("the route of %s lacks a broker", topic), err)
		}
	}
}

// CreateGroup creates a consumer group on every broker. The broker delivers a
// message retries+1 times before it dead-letters it; its own default is 16.
func (s *Server) CreateGroup(name string, retries int) error {
	return s.callBrokers(codeCreateGroup, nil, object{"groupName": name, "retryMaxTimes": retries})
}

// CreateFIFOGroup creates a group that consumes in order.
func (s *Server) CreateFIFOGroup(name string) error {
	return s.callBrokers(codeCreateGroup, nil, object{"groupName": name, "consumeMessageOrderly": true})
}

// CreateUser creates a user who may do the actions (Pub, Sub) on the resources
// (Topic:NAME, Group:NAME), and nothing else. It needs [Options.User].
func (s *Server) CreateUser(user User, actions []string, resources ...string) error {
	err := s.callBrokers(codeCreateUser, fields{"username": user.AccessKey},
		object{"username": user.AccessKey, "password": user.SecretKey, "userType": "Normal"})
	if err != nil {
		return err
	}
	entries := make([]object, len(resources))
	for i, resource := range resources {
		entries[i] = object{"resource": resource, "actions": actions, "decision": "Allow"}
	}
	subject := "User:" + user.AccessKey
	return s.callBrokers(codeCreateACL, fields{"subject": subject},
		object{"subject": subject, "policies": []object{{"entries": entries}}})
}

// Compression is how a classic producer marks a compressed body.
type Compression int

// The marks, as bits of a message's system flag.
const (
	Uncompressed Compression = 0
	LZ4          Compression = 1<<8 | 1
	Zstd         Compression = 2<<8 | 1
	Zlib         Compression = 3<<8 | 1
)

// SendClassic stores the body as it is on the first broker, the way a producer
// of the classic protocol does. Only those producers compress.
func (s *Server) SendClassic(topic, id string, body []byte, mark Compression) error {
	_, err := s.call(s.Brokers()[0], codeSend, fields{
		"producerGroup": "rocketmqtest", "topic": topic, "defaultTopic": "TBW102", "defaultTopicQueueNums": "1",
		"queueId": "0", "sysFlag": strconv.Itoa(int(mark)), "flag": "0",
		"bornTimestamp": strconv.FormatInt(time.Now().UnixMilli(), 10),
		"properties":    "UNIQ_KEY\x01" + id + "\x02",
	}, body)
	return err
}

type object map[string]any

func (s *Server) callBrokers(code int, arguments fields, body object) (err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	for _, address := range s.Brokers() {
		if _, err := s.call(address, code, arguments, encoded); err != nil {
			return err
		}
	}
	return nil
}
