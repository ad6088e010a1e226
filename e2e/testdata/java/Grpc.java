import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;

/** Sends with the 5.x producer, and prints the ids. Arguments: PROXY TOPIC. The input is as for Classic. */
public class Grpc {
    public static void main(String[] args) throws Exception {
        var provider = ClientServiceProvider.loadService();
        var settings = ClientConfiguration.newBuilder()
            .setEndpoints(args[0]).enableSsl(false).setRequestTimeout(Duration.ofMinutes(1)).build();
        try (var producer = provider.newProducerBuilder().setClientConfiguration(settings).setTopics(args[1]).build()) {
            for (String line : new String(System.in.readAllBytes(), UTF_8).lines().toList()) {
                List<byte[]> fields = Arrays.stream(line.split(" ", -1)).map(Base64.getDecoder()::decode).toList();
                List<String> texts = fields.stream().map(field -> new String(field, UTF_8)).toList();
                var message = provider.newMessageBuilder()
                    .setTopic(args[1]).setBody(fields.get(1)).setTag(texts.get(2)).setKeys(texts.get(3).split(" "));
                for (int i = 4; i < texts.size(); i += 2) {
                    message.addProperty(texts.get(i), texts.get(i + 1));
                }
                System.out.println("sent " + producer.send(message.build()).getMessageId());
            }
        }
    }
}
