//! Values that have the right type, resources and apps.

use crate::testing::scenario::*;

const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";
const PAGE: &str = "ui://shelf/view.html";

fn blocks(blocks: &[Value]) -> Step {
    call().gets(complete(json!({"content": blocks})))
}

fn image(data: &str, label: &str) -> Value {
    json!({"type": "image", "data": data, "mimeType": label})
}

fn link(change: Value) -> Value {
    with(json!({"type": "resource_link", "uri": "books://1", "name": "Book"}), change)
}

fn embedded(resource: Value) -> Value {
    json!({"type": "resource", "resource": resource})
}

fn listed(method: &str, page: Value) -> Step {
    modern(method, json!({})).gets(cacheable(page))
}

fn template(template: &str) -> Step {
    listed("resources/templates/list", json!({"resourceTemplates": [{"name": "Book", "uriTemplate": template}]}))
}

fn catalogue() -> Step {
    listed("resources/list", json!({"resources": [{"uri": "books://1", "name": "Book"}]}))
}

fn read(uri: &str) -> Request {
    modern("resources/read", json!({"uri": uri}))
}

fn missing() -> Value {
    error(-32602, "Resource not found")
}

fn rooted(uri: &str) -> Step {
    call().params(json!({"inputResponses": {"q": {"roots": [{"uri": uri}]}}})).gets(found())
}

fn visit(url: &str) -> Step {
    let asked = json!({"method": "elicitation/create", "params": {"mode": "url", "message": "Sign in", "url": url}});
    call().meta("clientCapabilities", json!({"elicitation": {"url": {}}})).gets(input_required(asked))
}

fn completions(count: usize) -> Step {
    let params = json!({"ref": {"type": "ref/prompt", "name": "a"}, "argument": {"name": "b", "value": ""}});
    legacy(request("completion/complete", params)).gets(result(json!({"completion": {"values": vec!["a"; count]}})))
}

fn app(ui: Value) -> Step {
    listing(&[tool(json!({"_meta": {"ui": with(json!({"resourceUri": PAGE}), ui)}}))])
}

fn served(change: Value) -> Step {
    let page = json!({"uri": PAGE, "mimeType": "text/html;profile=mcp-app", "text": "<!doctype html>"});
    read(PAGE).gets(cacheable(json!({"contents": [with(page, change)]})))
}

fn data_alone() -> Step {
    call().gets(complete(json!({"content": [], "structuredContent": {"books": 3}})))
}

cases! {
    message_shape_invalid {
        fires data_url [blocks(&[image(&format!("data:image/png;base64,{PNG}"), "image/png")])].says("/result/content/0/data is not Base64: it is a data URL");
        fires blob_of_plain_text [blocks(&[embedded(json!({"uri": "a:b", "blob": "Hello, world"}))])].says("/result/content/0/resource/blob");
        fires url_safe_audio [blocks(&[json!({"type": "audio", "data": "UklG-_-_", "mimeType": "audio/wav"})])].says("URL-safe");
        passes base64_in_lines [blocks(&[image("iVBORw0KGgoA\nAAANSUhEUg", "image/png"), embedded(json!({"uri": "a:b", "blob": ""}))])];
        fires naive_modification_time [blocks(&[link(json!({"annotations": {"lastModified": "2026-01-12T15:00:58"}}))])].says("lastModified");
        passes zoned_modification_time [blocks(&[link(json!({"annotations": {"lastModified": "2026-01-12T15:00:58.5+01:00"}}))])];
        fires path_as_a_root [rooted("/home/a")].blames(Client).says("/params/inputResponses/q/roots/0/uri");
        passes file_as_a_root [rooted("file:///home/a")];
        fires relative_address_to_visit [visit("/connect")].says("no scheme");
        passes whole_address_to_visit [visit("https://a.test/connect")];
        fires too_many_completions [completions(101)].says("more than 100");
        passes a_hundred_completions [completions(100)];
        fires visit_required_without_an_address [legacy_call().gets(error(-32042, "Sign in"))].says("/error/data");
        fires behind_a_lesser_flaw [blocks(&[link(json!({"mimeType": "pdf"})), link(json!({"uri": "a"})), json!({"type": "text"})])].says("/result/content/2/text");
    }
    content_unusable {
        fires extension_as_a_type [blocks(&[image("QUJD", "png")])].says("/result/content/0/mimeType");
        fires document_as_an_image [blocks(&[image("JVBERi0x", "application/pdf")])];
        fires another_format [blocks(&[image(PNG, "image/jpeg")])].says("the data is image/png");
        fires empty_image [blocks(&[image("", "image/png")])].says("/data is empty");
        passes media [blocks(&[image(PNG, "Image/PNG"), image("PHN2Zz4=", "image/svg+xml; charset=utf-8"), json!({"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"})])];
        fires type_of_a_resource [blocks(&[link(json!({"mimeType": "markdown"}))])].severity(Info);
        fires path_as_a_uri [blocks(&[embedded(json!({"uri": "notes/a.md", "text": "a"}))])].says("/result/content/0/resource/uri");
        fires space_in_a_host [listed("resources/list", json!({"resources": [{"uri": "notes://my notes", "name": "a"}]}))];
        passes odd_uris [blocks(&[link(json!({"uri": "urn:isbn:1"})), link(json!({"uri": "file:///my notes/资料.md", "mimeType": "text/x-c++"}))])];
        fires open_brace [template("books://{id")];
        passes closed_braces [template("books://{shelf}/{+path}{?q,page}")];
        fires prompt_without_a_name [listed("prompts/list", json!({"prompts": [{"name": " "}]}))].says("/result/prompts/0/name");
        fires argument_without_a_name [listed("prompts/list", json!({"prompts": [{"name": "a", "arguments": [{"name": ""}]}]}))];
        fires server_without_a_name [post(hello(LEGACY)).gets(with(welcome(LEGACY), json!({"result": {"serverInfo": {"name": ""}}})))].severity(Info);
        fires icon_on_the_disk [times(2, |_| listing(&[tool(json!({"icons": [{"src": "file:///a.png"}]}))]))].severity(Info).count(2);
        passes icon_on_the_web [listing(&[tool(json!({"icons": [{"src": "https://a.test/a.png"}, {"src": "data:image/png;base64,QQ=="}]}))])];
        fires talkative_ping [legacy(ping()).gets(result(json!({"status": "ok"})))].says("\"status\"");
        passes ping_with_meta [legacy(ping()).gets(result(json!({"_meta": {}})))];
        fires resource_without_a_name [blocks(&[link(json!({"name": ""}))])].severity(Info);
        fires the_worse_of_two [blocks(&[link(json!({"mimeType": "pdf"})), link(json!({"uri": "a"}))])].says("/result/content/1/uri");
    }
    resource_unreadable {
        fires listed_and_missing [catalogue(), read("books://1").gets(missing())].says("books://1");
        fires listed_and_empty [catalogue(), read("books://1").gets(cacheable(json!({"contents": []})))].says("/result/contents");
        fires linked [blocks(&[link(json!({}))]), read("books://1").gets(reply(error(-32601, "No")).status(404))];
        fires page_of_an_app [app(json!({})), pause(900.0), read(PAGE).bearer(TOKEN).gets(error(-32603, "No server"))].says("as its app");
        passes readable [catalogue(), read("books://1").gets(cacheable(json!({"contents": [{"uri": "books://1", "text": ""}]})))];
        skips never_offered [catalogue(), read("books://2").gets(missing())];
        skips offered_to_another [catalogue(), read("books://1").bearer(TOKEN).gets(missing())];
        skips offered_long_ago [catalogue(), pause(301.0), read("books://1").gets(missing())];
        skips for_lack_of_rights [catalogue(), read("books://1").gets(error(-32603, "Permission denied"))];
        skips list_has_changed [legacy(request("resources/list", json!({}))).gets(result(json!({"resources": [{"uri": "books://1", "name": "Book"}]}))),
            get().in_session().gets(stream![notice("notifications/resources/list_changed", json!({}))]),
            legacy(request("resources/read", json!({"uri": "books://1"}))).gets(missing())];
    }
    app_invalid {
        fires web_address [app(json!({"resourceUri": "https://a.test/view.html"}))].says("/_meta/ui/resourceUri");
        fires visibility_as_a_word [app(json!({"visibility": "app"}))].says("/_meta/ui/visibility");
        fires unknown_audience [app(json!({"visibility": ["user"]}))];
        fires plain_html [app(json!({})), served(json!({"mimeType": "text/html"}))].says("/result/contents/0/mimeType");
        fires empty_page [app(json!({})), served(json!({"text": ""}))];
        fires one_domain [app(json!({})), served(json!({"_meta": {"ui": {"csp": {"connectDomains": "https://a.test"}}}}))].says("connectDomains");
        fires no_text_beside_it [app(json!({})), data_alone()].says("/result/content");
        passes whole [app(json!({"visibility": ["model", "app"]})), call().gets(found()),
            served(json!({"mimeType": "text/html; profile=mcp-app", "_meta": {"ui": {"csp": {"connectDomains": ["https://a.test"]}}}}))];
        passes data_for_the_app_alone [app(json!({"visibility": ["app"]})), data_alone()].also("structured-content-mismatch");
        passes app_taken_away [app(json!({})), listing(&[tool(json!({}))]), data_alone()].also("structured-content-mismatch");
        skips another_kind_of_widget [listing(&[tool(json!({"_meta": {"openai/outputTemplate": PAGE}}))]), served(json!({"mimeType": "text/html+skybridge"}))];
    }
}
