import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** One write, repeated once after a failure. */
public class Agent {
    public static void main(String[] arguments) throws Exception {
        var client = HttpClient.newHttpClient();
        var request = HttpRequest.newBuilder(URI.create("https://api.notes.test/notes"))
                .POST(HttpRequest.BodyPublishers.ofString("text=a"))
                .build();
        try {
            client.send(request, HttpResponse.BodyHandlers.discarding());
        } catch (java.io.IOException failure) {
            client.send(request, HttpResponse.BodyHandlers.discarding());
        }
    }
}
