package differential;

import java.util.function.Function;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.view.ViewMetadataParser;

/** What a catalog holds. */
enum Kind {
    TABLE("tables", "table-uuid", TableMetadataParser::read),
    VIEW("views", "view-uuid", ViewMetadataParser::read);

    final String route;
    final String uuidMember;
    final Function<InputFile, Object> parser;

    Kind(String route, String uuidMember, Function<InputFile, Object> parser) {
        this.route = route;
        this.uuidMember = uuidMember;
        this.parser = parser;
    }
}
